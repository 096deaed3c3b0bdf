#include "loaders/onnx/source.h"

#include <unordered_set>

#include "loaders/onnx/gaps.h"
#include "loaders/onnx/scope.h"

namespace infer::onnx {
namespace {

/// Up to IR 3 every initializer had to be listed as an input, so the listing meant nothing.
std::vector<Port> callers_inputs(const Document& document) {
  std::unordered_set<std::string_view> initialized;
  for (const auto& [name, tensor] : document.graph.initializers) initialized.insert(name);
  std::unordered_set<std::string_view> seen;
  std::vector<Port> inputs;
  for (const Port& listed : document.graph.inputs) {
    if (!seen.insert(listed.name).second) fail("two inputs are named ", quote(listed.name));
    const bool has_default = initialized.contains(listed.name);
    if (has_default && document.metadata.ir_version <= 3) continue;
    inputs.emplace_back(listed).has_default = has_default;
  }
  return inputs;
}

class ModelSource final : public Source {
 public:
  ModelSource(Document document, WeightStore& weights)
      : program_(std::move(document), weights), inputs_(callers_inputs(program_.document())) {}

  const std::vector<Port>& inputs() const override { return inputs_; }
  const std::vector<Port>& outputs() const override { return program_.document().graph.outputs; }
  const Metadata& metadata() const override { return program_.document().metadata; }

  Values build(Graph& graph, Inputs inputs, std::span<const int> wanted) const override {
    Scope scope(program_, graph, program_.document().graph);
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (inputs[index]) scope.define(inputs_[index].name, inputs[index]);
    }
    return scope.build(wanted);
  }

 private:
  Program program_;
  std::vector<Port> inputs_;
};

}  // namespace

std::unique_ptr<Source> make_source(Document document, WeightStore& weights) {
  if (document.graph.outputs.empty()) fail("the model has no outputs");
  const std::vector<std::string> gaps = find_gaps(document);
  if (gaps.size() == 1) unsupported(gaps[0]);
  if (!gaps.empty()) unsupported("the model cannot be run:\n  ", join(gaps, "\n  "));
  return std::make_unique<ModelSource>(std::move(document), weights);
}

}  // namespace infer::onnx
