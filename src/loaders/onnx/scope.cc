#include "loaders/onnx/scope.h"

#include <numeric>

#include "loaders/onnx/custom.h"
#include "loaders/onnx/gaps.h"
#include "loaders/onnx/operator_table.h"
#include "loaders/onnx/standard_bodies.h"

namespace infer::onnx {
namespace {

Values lower_operator(Importer& in) {
  if (const CustomOperator* custom = in.program().custom_operator(in.node())) {
    return lower_custom(in, *custom);
  }
  if (const Operator* row = find_operator(in.node().domain, in.node().type)) return row->lower(in);
  // A model with gaps is never built, but a check lowers what it can of one.
  if (const auto gap = gap_of(in.node(), in.program())) unsupported(*gap);
  return lower_standard_body(in);
}

}  // namespace

Scope::Scope(const Program& program, Graph& graph, const GraphDef& definition, Scope* outer)
    : program_(program), graph_(graph), definition_(definition), outer_(outer) {
  values_.reserve(definition.nodes.size() + definition.initializers.size());
  initializers_.reserve(definition.initializers.size());
  for (const auto& [name, constant] : definition.initializers) {
    initializers_.emplace(name, &constant);
  }
}

void Scope::define_inputs(Inputs arguments) {
  const std::vector<Port>& inputs = definition_.inputs;
  if (arguments.size() > inputs.size()) {
    fail("a subgraph takes ", inputs.size(), " inputs, but is given ", arguments.size());
  }
  for (size_t index = 0; index < arguments.size(); ++index) {
    define(inputs[index].name, arguments[index]);
  }
}

Value Scope::look_up(std::string_view name) {
  if (const auto known = values_.find(name); known != values_.end()) return known->second;
  if (const auto weight = initializers_.find(name); weight != initializers_.end()) {
    graph_.set_name(std::string(name));
    return values_[name] = graph_.add_constant(*weight->second);
  }
  if (!outer_) fail(quote(name), " has no value");
  return outer_->look_up(name);
}

void Scope::lower(const NodeDef& node) {
  Values inputs;
  inputs.reserve(node.inputs.size());
  for (const std::string& name : node.inputs) {
    inputs.push_back(name.empty() ? Value() : look_up(name));
  }
  graph_.set_name(name_of(node));
  Importer importer(*this, node, std::move(inputs));
  const Values outputs = lower_operator(importer);
  for (int index = 0; index < importer.output_count(); ++index) {
    if (!importer.wants_output(index)) continue;
    if (index >= std::ssize(outputs) || !outputs[index]) unsupported("it has no output ", index);
    define(node.outputs[index], outputs[index]);
    if (names_) names_->push_back({node.outputs[index], outputs[index]});
  }
}

void Scope::lower_at_place(const NodeDef& node) {
  at_place([&] { return describe(node); }, [&] { lower(node); });
}

Values Scope::build(std::span<const int> outputs) {
  for (const NodeDef* node : program_.order(definition_, outputs)) lower_at_place(*node);
  Values values;
  for (const int output : outputs) values.push_back(look_up(definition_.outputs[output].name));
  return values;
}

Values Scope::inline_graph(const GraphDef& body, Inputs arguments) {
  Scope inner(program_, graph_, body, this);
  inner.names_ = names_;
  inner.define_inputs(arguments);
  std::vector<int> outputs(body.outputs.size());
  std::iota(outputs.begin(), outputs.end(), 0);
  return inner.build(outputs);
}

}  // namespace infer::onnx
