#include <cmath>

#include "cli/program.h"
#include "infer/tensor_file.h"
#include "support/expect.h"

namespace infer::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class RunCommand : public ProgramTest {
 protected:
  /// Adds an input, and an output "NAME_out" that repeats it.
  static void echo(OnnxBuilder& m, const std::string& name, DType dtype,
                   const std::vector<Axis>& shape) {
    m.node_into({name + "_out"}, "Identity", {m.input(name, dtype, shape)});
    m.output(name + "_out", dtype);
  }

  std::string echo_model(DType dtype = DType::F32) const {
    OnnxBuilder m;
    echo(m, "x", dtype, {"n"});
    return save(m);
  }

  std::string npy(const std::string& name, const Floats& values) const {
    return save(name + ".npy", {{"", vector_of(values)}});
  }
};

TEST_F(RunCommand, ReadsTheDemoDigit) {
  const Outcome outcome = infer({"run", digits, "--input", digit});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, ContainsRegex("^probabilities: float32 1x10\n +top +\\[3\\] +three +1"));
}

TEST_F(RunCommand, TakesInputsInEveryForm) {
  const std::string model = sum_and_difference();
  const Tensor a = vector_of({5, 7});
  const Tensor b = vector_of({1, 2});
  const std::string a_file = npy("a=1", {5, 7});
  const std::string b_file = npy("b", {1, 2});
  const std::string both = save("both.npz", {{"b", b}, {"a", a}});
  save_tensor_proto(folder / "b.pb", "b", b);
  const std::vector<Strings> forms = {
      {"--input", a_file, "--input", b_file},
      {"--input", b_file, "--input", "a=" + a_file},
      {"--input", both},
      {"--input", "a=" + both, "--input", b_file},
      {"--input", save("savez.npz", {{"arr_0", a}, {"arr_1", b}})},
      {"--input", folder / "b.pb", "--input", a_file},
      {"--data-set", save_data_set("set", {a, b})},
      {"--data-set", save_data_set("other", {a, a}), "--input", "b=" + b_file},
  };
  for (Strings arguments : forms) {
    SCOPED_TRACE(testing::PrintToString(arguments));
    arguments.insert(arguments.begin(), "run");
    arguments.push_back(model);
    const json result = infer_json(arguments);
    EXPECT_EQ(result["outputs"][1]["values"], json({4, 5}));
    EXPECT_TRUE(result["generated_inputs"].empty());
  }
}

TEST_F(RunCommand, GeneratesPlausibleInputsAndSaysSo) {
  OnnxBuilder m;
  for (const char* name : {"input_ids", "token_type_ids", "position_ids"}) {
    echo(m, name, DType::I64, {"batch", "length"});
  }
  echo(m, "attention_mask", DType::I64, {"batch", "past + length"});
  echo(m, "use_cache_branch", DType::Bool, {1});
  const Strings arguments = {"run", save(m), "--dim", "length=3", "--dim", "past=2"};

  const json result = infer_json(arguments);
  EXPECT_EQ(result["generated_inputs"].size(), 5);
  EXPECT_EQ(result["assumed_dims"], json({"batch"}));
  const json& outputs = result["outputs"];
  EXPECT_GE(outputs[0]["min"], 0);
  EXPECT_LT(outputs[0]["max"], 100);
  EXPECT_EQ(outputs[1]["values"], json({0, 0, 0}));
  EXPECT_EQ(outputs[2]["values"], json({0, 1, 2}));
  EXPECT_EQ(outputs[3]["values"], json({1, 1, 1, 1, 1}));
  EXPECT_EQ(outputs[4]["values"], json({false}));
  EXPECT_EQ(infer_json(arguments), result);
  EXPECT_THAT(infer(arguments).err, AllOf(HasSubstr("generated values for \"input_ids\""),
                                          HasSubstr("assumed size 1 for \"batch\"")));
}

TEST_F(RunCommand, GeneratesAnImageOfAUsualSize) {
  OnnxBuilder m;
  echo(m, "pixels", DType::F32, {"batch", "num_channels", "height", "width"});
  const Strings arguments = {"run", save(m), "--dim", "width=5"};
  EXPECT_EQ(infer_json(arguments)["inputs"][0]["shape"], json({1, 3, 224, 5}));
  EXPECT_THAT(infer(arguments).err, HasSubstr("assumed size 224 for \"height\";"));
}

TEST_F(RunCommand, SizesGeneratedInputsAfterTheOthers) {
  const std::string model = sum_and_difference();
  for (const auto& [option, value] :
       {std::pair<std::string, std::string>{"--shape", "b=3"}, {"--input", npy("a", {1, 2, 3})}}) {
    const json result = infer_json({"run", model, option, value});
    EXPECT_EQ(result["inputs"][0]["shape"], json({3}));
    EXPECT_EQ(result["inputs"][1]["shape"], json({3}));
    EXPECT_TRUE(result["assumed_dims"].empty());
  }
}

TEST_F(RunCommand, LeavesAnInputWithADefaultAlone) {
  OnnxBuilder m;
  echo(m, "x", DType::F32, {2});
  m.weight("x", vector_of({8, 9}));
  const json result = infer_json({"run", save(m)});
  EXPECT_EQ(result["outputs"][0]["values"], json({8, 9}));
  EXPECT_TRUE(result["generated_inputs"].empty());
}

TEST_F(RunCommand, SummarizesALargeOutput) {
  Floats values(21, 1);
  values[2] = NAN;
  values[7] = 30;
  values[9] = -8;
  const Strings arguments = {"run", echo_model(), "--input", npy("x", values)};
  EXPECT_THAT(infer(arguments).out, HasSubstr("min -8, max 30, mean 2, 1 NaN"));
  const json output = infer_json(arguments)["outputs"][0];
  EXPECT_EQ(output["first_values"][2], "NaN");
  EXPECT_EQ(output["nan_count"], 1);
  EXPECT_EQ(output["top"][0], json({{"index", 7}, {"value", 30}}));
}

TEST_F(RunCommand, PrintsLargeIntegersExactly) {
  const std::string file = save("x.npy", {{"", Tensor::copy({INT64_MAX}, {1})}});
  EXPECT_THAT(infer({"run", echo_model(DType::I64), "--input", file}).out,
              HasSubstr("9223372036854775807"));
}

TEST_F(RunCommand, TakesFloat32WhereNumpyLacksTheType) {
  const std::string file = npy("x", {1.5, -2});
  const json result =
      infer_json({"run", echo_model(DType::BF16), "--input", file, "--expect", file});
  EXPECT_EQ(result["outputs"][0]["dtype"], "bfloat16");
  EXPECT_EQ(result["comparisons"][0]["matches"], true);
}

TEST_F(RunCommand, SavesOnlyTheOutputsAskedFor) {
  const std::string a = npy("a", {5, 7});
  infer_json({"run", sum_and_difference(), "--input", a, "--input", a, "--output", "sum",
              "--save-outputs", folder / "out.npz"});
  const NamedTensors saved = read_tensors(folder / "out.npz");
  EXPECT_EQ(saved.size(), 1);
  EXPECT_THAT(elements<float>(saved["sum"]), ElementsAre(10, 14));
}

TEST_F(RunCommand, ExitsWithThreeIfOutputsDiffer) {
  const std::string model = echo_model();
  const auto check = [&](const Floats& got, const Tensor& want, const Strings& options = {}) {
    const std::string set = save_data_set("set", {vector_of(got)}, {want});
    Strings arguments = {"run", model, "--data-set", set, "--expect", set};
    arguments.insert(arguments.end(), options.begin(), options.end());
    return infer(arguments);
  };
  EXPECT_EQ(check({100, NAN, INFINITY}, vector_of({100.05, NAN, INFINITY})).status, 0);
  const Outcome far = check({1, 100}, vector_of({1, 101}));
  EXPECT_EQ(far.status, 3);
  EXPECT_THAT(far.out, HasSubstr("1 of 2 values differ; the first, at [1], is 100, but 101"));
  EXPECT_EQ(check({100}, vector_of({101}), {"--rtol", "0.01"}).status, 0);
  EXPECT_EQ(check({100}, vector_of({101}), {"--rtol", "0", "--atol", "1"}).status, 0);
  EXPECT_EQ(check({NAN}, vector_of({1})).status, 3);
  EXPECT_EQ(check({1}, vector_of({INFINITY})).status, 3);
  EXPECT_EQ(check({1}, vector_of({1, 1})).status, 3);
  EXPECT_EQ(check({1}, vector_of({1}).cast(DType::F64)).status, 3);
}

TEST_F(RunCommand, ExitsWithOneOnBadInput) {
  const std::string model = sum_and_difference();
  const std::string a = npy("a", {1, 2});
  const std::string integers = save("i.npy", {{"", Tensor::copy({INT32_MAX}, {1})}});
  expect_error({"run", folder / "absent.onnx"}, 1, "absent.onnx");
  expect_error({"run", model, "--input", "c=" + a}, 1, R"(no input "c". Its inputs are: "a", "b")");
  expect_error({"run", model, "--input", "a=" + a, "--input", "a=" + a}, 1, "given twice");
  expect_error({"run", model, "--input", a, "--input", a, "--input", a}, 1, "no input is left");
  expect_error({"run", model, "--input", folder / "absent.npy"}, 1, "absent.npy");
  expect_error({"run", model, "--input", integers}, 1, "float32 cannot hold 2147483647");
  expect_error({"run", model, "--input", a, "--shape", "a=3"}, 1, "its file holds float32 2");
  expect_error({"run", model, "--dim", "m=2"}, 1, R"(The named dimensions are: "n")");
  expect_error({"run", model, "--shape", "a=2", "--shape", "b=3"}, 1, "note: generated values");
  expect_error({"run", model, "--output", "product"}, 1, "product");
  expect_error({"run", model, "--expect", save("e.npz", {{"product", {}}})}, 1, "names no output");
  expect_error({"run", model, "--device", "abacus"}, 1, "abacus");
  expect_error({"run", digits, "--memory-limit", "1k"}, 1, "memory");
}

TEST_F(RunCommand, ExitsWithTwoOnBadUsage) {
  expect_error({}, 2, "run, bench, inspect, compare, check or devices");
  expect_error({"rnu", digits}, 2, "rnu");
  expect_error({"run"}, 2, "MODEL");
  expect_error({"run", digits, "--fast"}, 2, "--fast");
  expect_error({"run", digits, "--dim", "batch"}, 2, "NAME=VALUE");
  expect_error({"run", digits, "--dim", "batch=-1"}, 2, "not a size");
  expect_error({"run", digits, "--shape", "image=1xx8"}, 2, "not a size");
  expect_error({"run", digits, "--threads", "0"}, 2, "--threads");
  expect_error({"run", digits, "--memory-limit", "lots"}, 2, "--memory-limit");
  expect_error({"run", digits, "--rtol", "1"}, 2, "--expect");
  expect_error({"run", digits, "--data-set", "a", "--data-set", "b"}, 2, "--data-set");
  EXPECT_EQ(infer({"run", "--help"}).status, 0);
}

TEST_F(RunCommand, TextFromAModelStaysText) {
  OnnxBuilder m;
  echo(m, "\x1b[2J\"\xff", DType::F32, {2});
  m.property("labels", "\x1b[31m,b");
  const std::string model = save(m);
  for (const char* command : {"run", "inspect"}) {
    EXPECT_THAT(infer({command, model}).out, AllOf(HasSubstr("\\x1b[2J"), Not(HasSubstr("\x1b"))));
    EXPECT_EQ(infer_json({command, model})["inputs"][0]["name"], "\x1b[2J\"\uFFFD");
  }
  EXPECT_THAT(infer({"run", model, "--output", "absent"}).err, Not(HasSubstr("\x1b")));
}

}  // namespace
}  // namespace infer::test
