#include <format>

#include "commands.h"
#include "files/disk.h"
#include "files/output_files.h"

namespace infer::cli {
namespace {

std::vector<std::string> read_labels(const std::filesystem::path& path) {
  std::string text = naming_file("read", path, [&] { return read_text(path); });
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  return split(text, text.find('\n') == text.npos ? '\r' : '\n');
}

/// Labels that fit no output are for another model, or lack a line such as "background".
void require_labels_fit(const Options& options, std::size_t count, const NamedTensors& outputs) {
  std::string types;
  for (const auto& [name, tensor] : outputs) {
    if (tensor.size() == count || has_rows_of(tensor, count)) return;
    types += std::format("{}{} is {}", types.empty() ? "" : ", ", quote(name), type_of(tensor));
  }
  throw Error(std::format("{} has {} labels, but no output has as many scores: {}",
                          quote(options.labels.native()), count, types));
}

}  // namespace

Runner::Runner(const Model& model, const Options& options)
    : model_(model),
      options_(options),
      context_(model),
      ranking_{options.labels.empty() ? labels_of(model.metadata()) : read_labels(options.labels),
               options.top} {}

RunResult Runner::run(const InputOptions& inputs, const std::filesystem::path& expect) {
  RunResult result{gather_inputs(inputs, model_.inputs()).front()};
  if (options_.seed) context_.set_seed(*options_.seed);
  result.outputs = owning_up_to(
      result.inputs, [&] { return context_.run(result.inputs.tensors, options_.run_options); });

  if (!options_.labels.empty()) {
    require_labels_fit(options_, ranking_.labels.size(), result.outputs);
  }
  for (const auto& [name, tensor] : result.outputs) {
    result.summaries.push_back(summarize(name, tensor, ranking_));
  }
  if (!expect.empty()) {
    const NamedTensors expected = read_expected(expect, model_.outputs(), result.outputs);
    result.comparisons = compare_outputs(result.outputs, expected, options_.tolerance);
  }
  return result;
}

RunResult run_command(const Options& options, const Model& model) {
  const Progress progress("running");
  // Comparing comes before saving, in case both name one file.
  RunResult result = Runner(model, options).run(options.inputs, options.expect);
  if (!options.save_outputs.empty()) {
    save_outputs(options.save_outputs, result.outputs, result.inputs, options.inputs.file_options);
  }
  return result;
}

}  // namespace infer::cli
