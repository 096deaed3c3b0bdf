#include <cerrno>
#include <fstream>
#include <system_error>

#include "commands.h"
#include "words.h"

namespace infer::cli {
namespace {

void write_text(const std::filesystem::path& path, const std::string& text) {
  std::ofstream file(path);
  file << text;
  file.close();
  if (file) return;
  const std::string reason = std::generic_category().message(errno);
  throw Error("cannot write " + quote(path.native()) + ": " + reason);
}

}  // namespace

InspectResult inspect_command(const Options& options) {
  InspectResult result{.model = check(options.model, options.model_options), .why = options.why};
  if (!options.optimized && !options.why && options.dot.empty() && options.inputs.empty()) {
    return result;
  }
  const Model model = Model::load(options.model, options.model_options);
  result.device = model.device();
  result.inputs = gather_inputs(options.inputs, model.inputs()).front();
  result.plan = owning_up_to(result.inputs, [&] {
    // Inspecting runs the model with no deadline, so first see that it ends in time.
    if (options.run_options.timeout) {
      Context(model).run(result.inputs.tensors, options.run_options);
    }
    return inspect(model, result.inputs.tensors);
  });
  if (!options.dot.empty()) write_text(options.dot, result.plan->dot);
  return result;
}

}  // namespace infer::cli
