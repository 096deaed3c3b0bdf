#include <algorithm>
#include <exception>
#include <iostream>
#include <sstream>

#include "commands.h"
#include "options.h"
#include "print.h"
#include "words.h"

namespace infer::cli {
namespace {

ExitStatus status_of(const std::vector<Comparison>& comparisons) {
  return std::ranges::all_of(comparisons, &Comparison::matches) ? ExitStatus::Success
                                                                : ExitStatus::OutputsDiffer;
}

ExitStatus execute(const Options& options) {
  const auto print = [&](const auto& result) {
    options.json ? print_json(result) : print_text(result);
    if (!std::cout.flush()) throw Error("cannot write to standard output");
  };
  switch (options.command) {
    case Command::Bench: print(bench_command(options)); break;
    case Command::Inspect: print(inspect_command(options)); break;
    case Command::Check: {
      const CheckResult result{check(options.model).problems};
      print(result);
      return result.problems.empty() ? ExitStatus::Success : ExitStatus::Failure;
    }
    case Command::Compare: {
      const CompareResult result = compare_command(options);
      print(result);
      return status_of(result.report.outputs);
    }
    case Command::Run:
      const RunResult result = run_command(options);
      print(result);
      return status_of(result.comparisons);
  }
  return ExitStatus::Success;
}

void print_error(const std::exception& error) {
  std::istringstream message(error.what());
  const char* lead = "error: ";
  for (std::string line; std::getline(message, line); lead = "       ") {
    std::cerr << lead << printable(line) << '\n';
  }
}

ExitStatus run_program(int argc, const char* const* argv) {
  try {
    const auto parsed = parse_arguments(argc, argv);
    const auto* options = std::get_if<Options>(&parsed);
    return options != nullptr ? execute(*options) : std::get<ExitStatus>(parsed);
  } catch (const std::exception& error) {
    print_error(error);
    return ExitStatus::Failure;
  }
}

}  // namespace
}  // namespace infer::cli

int main(int argc, char** argv) { return static_cast<int>(infer::cli::run_program(argc, argv)); }
