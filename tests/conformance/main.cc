// Runs the backend tests that the `onnx` package ships, optimized and not.
//
//     infer_conformance            checks that exactly the cases in known_failures.txt fail
//     infer_conformance REGEX      runs the cases whose names match, and reports on each
//
// They run on the device in $INFER_TEST_DEVICE, or else on the CPU.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <format>
#include <fstream>
#include <iostream>
#include <regex>
#include <set>
#include <string>

#include "expect.h"
#include "infer/infer.h"

namespace {

namespace fs = std::filesystem;
using namespace infer;  // NOLINT(google-build-using-namespace)

struct Suite {
  std::string_view name;
  std::size_t cases;
};

constexpr Suite kSuites[] = {
    {"node", 1765}, {"simple", 23}, {"pytorch-converted", 82}, {"pytorch-operator", 35}};
constexpr Tolerance kTolerance{.relative = 1e-3, .absolute = 1e-7};

std::set<fs::path> folders_in(const fs::path& parent) {
  std::set<fs::path> folders;
  for (const auto& entry : fs::directory_iterator(parent)) {
    if (entry.is_directory()) folders.insert(entry.path());
  }
  return folders;
}

/// Throws if the model's outputs are not those of the data set.
void check_data_set(const Model& model, const fs::path& data_set) {
  const NamedTensors got = Context(model).run(read_data_set_inputs(data_set, model.inputs()));
  const NamedTensors want = read_data_set_outputs(data_set, model.outputs());
  if (got.size() != want.size()) {
    throw Error(std::format("there are {} outputs, but {} were expected", got.size(), want.size()));
  }
  for (const Comparison& output : cli::compare_outputs(got, want, kTolerance)) {
    if (!output.matches()) throw Error(std::format("{}: {}", output.name, output.difference));
  }
}

/// Why the case fails, in one line. Empty if it passes.
std::string failure_of(const fs::path& folder) {
  const char* const device = std::getenv("INFER_TEST_DEVICE");
  for (const bool optimize : {false, true}) {
    try {
      const Model model =
          Model::load(folder / "model.onnx",
                      {.device = device ? device : "cpu", .threads = 1, .optimize = optimize});
      const std::set<fs::path> data_sets = folders_in(folder);
      if (data_sets.empty()) return "it has no data set";
      for (const fs::path& data_set : data_sets) check_data_set(model, data_set);
    } catch (const Error& error) {
      std::string reason = std::format("{}{}", optimize ? "when optimized, " : "", error.what());
      std::ranges::replace(reason, '\n', ' ');
      return reason;
    }
  }
  return {};
}

/// Cases go by names such as "node/test_abs".
std::string name_of_case(const fs::path& folder) {
  return folder.parent_path().filename() / folder.filename();
}

std::set<std::string> read_known_failures() {
  std::set<std::string> names;
  std::ifstream file(KNOWN_FAILURES);
  for (std::string line; std::getline(file, line);) {
    if (!line.empty() && !line.starts_with('#')) names.insert(line.substr(0, line.find(' ')));
  }
  return names;
}

bool run_matching(const std::regex& filter) {
  int ran = 0;
  int passed = 0;
  for (const Suite& suite : kSuites) {
    for (const fs::path& folder : folders_in(fs::path(ONNX_TEST_DATA) / suite.name)) {
      if (!std::regex_search(name_of_case(folder), filter)) continue;
      std::cout << name_of_case(folder) << std::flush;  // So that a crash has a name.
      const std::string failure = failure_of(folder);
      std::cout << (failure.empty() ? " ok" : " FAILS: ") << failure << '\n';
      ran += 1;
      passed += failure.empty() ? 1 : 0;
    }
  }
  std::cout << std::format("{} of {} pass\n", passed, ran);
  return ran > 0 && passed == ran;
}

bool run_all() {
  bool as_expected = true;
  const auto complain = [&](std::string_view subject, std::string_view complaint) {
    std::cout << subject << ' ' << complaint << '\n';
    as_expected = false;
  };
  std::set<std::string> known = read_known_failures();
  for (const Suite& suite : kSuites) {
    const std::set<fs::path> folders = folders_in(fs::path(ONNX_TEST_DATA) / suite.name);
    if (folders.size() != suite.cases) {
      complain(suite.name, std::format("should have {} cases", suite.cases));
    }
    int passed = 0;
    for (const fs::path& folder : folders) {
      const std::string name = name_of_case(folder);
      const std::string failure = failure_of(folder);
      const bool listed = known.erase(name) > 0;
      if (failure.empty() && listed) complain(name, "passes, but is listed as a known failure");
      if (!failure.empty() && !listed) complain(name, "FAILS: " + failure);
      passed += failure.empty() ? 1 : 0;
    }
    std::cout << std::format("{}: {} of {} pass\n", suite.name, passed, folders.size());
  }
  for (const std::string& name : known) complain(name, "is listed, but there is no such case");
  return as_expected;
}

}  // namespace

int main(int argc, char** argv) try {
  return (argc > 1 ? run_matching(std::regex(argv[1])) : run_all()) ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
