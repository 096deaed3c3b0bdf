#include "commands.h"

namespace infer::cli {

CompareResult compare_command(const Options& options) {
  const Model model = load_model(options);
  CompareResult result{gather_inputs(options.inputs, model.inputs()).front()};
  const Progress progress("comparing");
  result.report = owning_up_to(result.inputs, [&] {
    return compare(model, result.inputs.tensors, {options.tolerance, options.run_options.timeout});
  });
  return result;
}

}  // namespace infer::cli
