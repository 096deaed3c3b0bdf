#include "commands.h"
#include "files/disk.h"
#include "words.h"

namespace infer::cli {
namespace {

constexpr double kSecondsToProfile = 0.5;

void write_text(const std::filesystem::path& path, const std::string& text) {
  naming_file("write", path, [&] { write_bytes(path, text); });
}

bool wants_plan(const Options& options) {
  return options.optimized || options.why || !options.dot.empty() || !options.html.empty() ||
         !options.from.empty() || !options.to.empty() || !options.inputs.empty();
}

}  // namespace

InspectResult inspect_command(const Options& options) {
  InspectResult result{.model = check(options.model, options.model_options), .why = options.why};
  if (!wants_plan(options)) return result;
  const Model model = load_model(options);
  result.inputs = gather_inputs(options.inputs, model.inputs()).front();
  const Progress progress("planning");
  const PlanReport whole = owning_up_to(result.inputs, [&] {
    // Inspecting runs the model with no deadline, so first see that it ends in time.
    if (options.run_options.timeout) {
      Context(model).run(result.inputs.tensors, options.run_options);
    }
    return options.html.empty() ? inspect(model, result.inputs.tensors)
                                : profile(model, result.inputs.tensors, kSecondsToProfile);
  });
  const PlanReport& plan = result.plan.emplace(part_between(whole, options.from, options.to));
  if (!options.dot.empty()) write_text(options.dot, plan.dot);
  if (!options.html.empty()) write_text(options.html, to_html(plan));
  return result;
}

}  // namespace infer::cli
