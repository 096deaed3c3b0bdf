#include <exception>

#include "batch.h"
#include "commands.h"
#include "options.h"
#include "print.h"

namespace infer::cli {
namespace {

ExitStatus execute(const Options& options) {
  switch (options.command) {
    case Command::Bench: print(bench_command(options), options); break;
    case Command::Inspect: print(inspect_command(options), options); break;
    case Command::Devices: print(DevicesResult{list_devices()}, options); break;
    case Command::Check: {
      const CheckResult result{check(options.model).problems};
      print(result, options);
      return result.problems.empty() ? ExitStatus::Success : ExitStatus::Failure;
    }
    case Command::Compare: {
      const CompareResult result = compare_command(options);
      print(result, options);
      return status_of(result.report.outputs);
    }
    case Command::Run:
      const Model model = load_model(options);
      if (is_batch(options, model)) return run_batch(options, model);
      const RunResult result = run_command(options, model);
      print(result, options);
      return status_of(result.comparisons);
  }
  return ExitStatus::Success;
}

ExitStatus run_program(int argc, const char* const* argv) {
  try {
    const auto parsed = parse_arguments(argc, argv);
    const auto* options = std::get_if<Options>(&parsed);
    return options != nullptr ? execute(*options) : std::get<ExitStatus>(parsed);
  } catch (const std::exception& error) {
    print_error(error.what());
    return ExitStatus::Failure;
  }
}

}  // namespace
}  // namespace infer::cli

int main(int argc, char** argv) { return static_cast<int>(infer::cli::run_program(argc, argv)); }
