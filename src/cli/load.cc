#include <algorithm>

#include "commands.h"
#include "files/input_files.h"
#include "infer/compose.h"
#include "print.h"

namespace infer::cli {
namespace {

using Names = std::vector<std::string>;

/// A name that the model has nowhere is left for the error that lists its ports.
Names inner_tensors(Names names, const std::vector<Port>& ports, const Model& model) {
  std::erase_if(names, [&](const std::string& name) {
    return name.empty() || std::ranges::count(ports, name, &Port::name) > 0;
  });
  if (names.empty()) return names;
  const Names all = tensor_names(model);
  std::erase_if(names, [&](const std::string& name) { return std::ranges::count(all, name) == 0; });
  return names;
}

}  // namespace

Model load_model(const Options& options) {
  if (options.model_options.device == "auto" && !Device::find("gpu").info().is_gpu) {
    print_note("no GPU was found, so the model runs on the CPU; `infer devices` says why");
  }
  const Progress progress("loading");
  Model model = Model::load(options.model, options.model_options);
  Names fed;
  for (const std::string& word : options.inputs.files) {
    fed.push_back(split_argument(word, model.inputs()).name);
  }
  fed = inner_tensors(std::move(fed), model.inputs(), model);
  const Names& outputs = options.run_options.outputs;
  if (fed.empty() && inner_tensors(outputs, model.outputs(), model).empty()) return model;
  // Its own inputs stay, so that a data set of the whole model serves the part too.
  for (const Port& port : model.inputs()) fed.push_back(port.name);
  return select(model, outputs, fed);
}

}  // namespace infer::cli
