#include "loaders/onnx/source.h"

#include <algorithm>
#include <unordered_set>

#include "loaders/onnx/between.h"
#include "loaders/onnx/gaps.h"
#include "loaders/onnx/growth.h"
#include "loaders/onnx/scope.h"

namespace infer::onnx {
namespace {

[[noreturn]] void refuse(const std::vector<std::string>& problems) {
  unsupported(problems.size() == 1 ? "" : "the model cannot be run:\n  ", join(problems, "\n  "));
}

void list_nodes(const GraphDef& graph, std::vector<std::string_view>& names) {
  for (const NodeDef& node : graph.nodes) {
    for (const GraphDef* body : subgraphs_of(node)) list_nodes(*body, names);
    names.push_back(name_of(node));
  }
}

class ModelSource final : public NamedSource {
 public:
  explicit ModelSource(std::shared_ptr<const Program> program)
      : program_(std::move(program)), inputs_(callers_inputs(program_->document())) {}

  const std::vector<Port>& inputs() const override { return inputs_; }
  const std::vector<Port>& outputs() const override { return program_->document().graph.outputs; }
  const Metadata& metadata() const override { return program_->document().metadata; }
  std::vector<std::string_view> node_names() const override {
    std::vector<std::string_view> names;
    list_nodes(program_->document().graph, names);
    return names;
  }
  std::vector<std::optional<int>> growing_axes(std::span<const StateLink> links) const override {
    return find_growing_axes(program_->document().graph, links);
  }

  Values build(Graph& graph, Inputs inputs, std::span<const int> wanted) const override {
    Scope scope = open(graph, inputs);
    try {
      return scope.build(wanted);
    } catch (const Error& error) {
      // After a guess, a failure is expected, and may not be the last word.
      const bool is_final = error.kind() == Error::Kind::Unsupported ||
                            (error.kind() == Error::Kind::Invalid && !graph.first_guess);
      if (is_final) refuse_if_among_others(error, graph.weights());
      throw;
    }
  }

  Values build_named(Graph& graph, Inputs inputs, NamedValues& names) const override {
    Scope scope = open(graph, inputs);
    scope.record_in(names);
    return scope.build(all_outputs());
  }

  Names tensor_names() const override { return list_tensors(*program_); }

  Names needs(const Names& given, const Names& wanted) const override {
    std::unordered_set<std::string_view> fed(given.begin(), given.end());
    for (const Port& port : inputs_) fed.insert(port.name);
    Names starts = Between(*program_, given, wanted).starts;
    std::erase_if(starts, [&](const std::string& name) { return !fed.contains(name); });
    return starts;
  }

  Values build_between(Graph& graph, const NamedValues& given, const Names& wanted,
                       NamedValues* names) const override {
    Scope scope(*program_, graph, program_->document().graph);
    if (names) scope.record_in(*names);
    std::unordered_map<std::string_view, Value> fed;
    for (const auto& [name, value] : given) scope.define(name, fed[name] = value);
    for (const NodeDef* node : Between(*program_, names_of(given), wanted).nodes) {
      scope.lower_at_place(*node);
      // A node that is needed for one of its results does not replace another that was given.
      for (const std::string& name : node->outputs) {
        if (fed.contains(name)) scope.define(name, fed.at(name));
      }
    }
    Values values;
    for (const std::string& name : wanted) values.push_back(scope.look_up(name));
    return values;
  }

 private:
  Scope open(Graph& graph, Inputs inputs) const {
    Scope scope(*program_, graph, program_->document().graph);
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (inputs[index]) scope.define(inputs_[index].name, inputs[index]);
    }
    return scope;
  }

  /// So that a user learns of every problem at once, and not of one on each attempt.
  void refuse_if_among_others(const Error& error, WeightStore& weights) const {
    const std::vector<std::string> problems = find_problems(*program_, weights);
    const auto cause = [](std::string_view message) {
      return message.substr(message.rfind(": ") + 1);
    };
    const bool is_listed = std::ranges::count(problems, cause(error.what()), cause) > 0;
    if (is_listed && problems.size() > 1) refuse(problems);
  }

  std::shared_ptr<const Program> program_;
  std::vector<Port> inputs_;
};

}  // namespace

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

std::unique_ptr<Source> make_source(Document document, WeightStore& weights,
                                    std::vector<CustomOperator> custom_operators) {
  auto program =
      std::make_shared<Program>(std::move(document), weights, std::move(custom_operators));
  if (has_gaps(*program)) refuse(find_problems(*program, weights));
  return std::make_unique<ModelSource>(std::move(program));
}

}  // namespace infer::onnx
