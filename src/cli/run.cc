#include "commands.h"
#include "infer/tensor_file.h"

namespace infer::cli {

RunResult run_command(const Options& options) {
  const Model model = Model::load(options.model, options.model_options);
  RunResult result{gather_inputs(options.inputs, model.inputs()).front()};
  const NamedTensors outputs = owning_up_to(result.inputs, [&] {
    return make_context(model, options).run(result.inputs.tensors, options.run_options);
  });

  const std::vector<std::string> labels = labels_of(model.metadata());
  for (const auto& [name, tensor] : outputs) {
    result.outputs.push_back(summarize(name, tensor, labels));
  }
  // Comparing comes before saving, in case both name one file.
  if (!options.expect.empty()) {
    const NamedTensors expected = read_expected(options.expect, model.outputs());
    result.comparisons = compare_outputs(outputs, expected, options.tolerance);
  }
  if (!options.save_outputs.empty()) write_tensors(options.save_outputs, outputs);
  return result;
}

}  // namespace infer::cli
