#include "cli/program.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <system_error>

#include "infer/tensor_file.h"

namespace infer::test {

Outcome ProgramTest::infer(const Strings& arguments) const {
  Strings words = arguments;
  words.insert(words.begin(), INFER_PROGRAM);
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  const std::filesystem::path out = write_file(folder / "stdout", "");
  const std::filesystem::path err = write_file(folder / "stderr", "");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY, 0);
  pid_t child = 0;
  char* no_environment = nullptr;  // The program must run with nothing activated.
  const int error = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), &no_environment);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), INFER_PROGRAM);

  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_file(out),
          read_file(err)};
}

nlohmann::json ProgramTest::infer_json(Strings arguments) const {
  arguments.emplace_back("--json");
  const Outcome outcome = infer(arguments);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return nlohmann::json::parse(outcome.out);
}

void ProgramTest::expect_error(const Strings& arguments, int status,
                               const std::string& cause) const {
  SCOPED_TRACE(testing::PrintToString(arguments));
  const Outcome outcome = infer(arguments);
  EXPECT_EQ(outcome.status, status);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, testing::StartsWith("error: "));
  EXPECT_THAT(outcome.err, testing::HasSubstr(cause));
}

std::string ProgramTest::save(const OnnxBuilder& model) const {
  return model.save(folder / "model.onnx");
}

std::string ProgramTest::save(const std::string& name, const NamedTensors& tensors) const {
  write_tensors(folder / name, tensors);
  return folder / name;
}

std::string ProgramTest::save_data_set(const std::string& name, const std::vector<Tensor>& inputs,
                                       const std::vector<Tensor>& outputs) const {
  const auto save_all = [&](const std::string& prefix, const std::vector<Tensor>& tensors) {
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      save_tensor_proto(folder / name / (prefix + std::to_string(i) + ".pb"), "", tensors[i]);
    }
  };
  save_all("input_", inputs);
  save_all("output_", outputs);
  return folder / name;
}

std::string ProgramTest::sum_and_difference() const {
  OnnxBuilder m;
  const Strings inputs = {m.input("a", DType::F32, {"n"}), m.input("b", DType::F32, {"n"})};
  m.node_into({"sum"}, "Add", inputs);
  m.node_into({"difference"}, "Sub", inputs);
  m.output("sum");
  m.output("difference");
  return save(m);
}

}  // namespace infer::test
