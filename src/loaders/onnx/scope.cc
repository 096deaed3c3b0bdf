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
  if (const auto gap = gap_of(in.node(), in.program())) unsupported(*gap);
  const Operator* const row = find_operator(in.node().domain, in.node().type);
  return row ? row->lower(in) : lower_standard_body(in);
}

}  // namespace

Scope::Scope(const Program& program, Graph& graph, const GraphDef& definition, Scope* outer)
    : program_(program), graph_(graph), definition_(definition), outer_(outer) {
  for (const auto& [name, constant] : definition.initializers) {
    initializers_.emplace(name, &constant);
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

Values Scope::build(std::span<const int> outputs) {
  for (const NodeDef* node : program_.order(definition_, outputs)) {
    at_place([&] { return describe(*node); }, [&] { lower(*node); });
  }
  Values values;
  for (const int output : outputs) values.push_back(look_up(definition_.outputs[output].name));
  return values;
}

Values Scope::inline_graph(const GraphDef& body, Inputs arguments) {
  if (arguments.size() > body.inputs.size()) {
    fail("a subgraph takes ", body.inputs.size(), " inputs, but is given ", arguments.size());
  }
  Scope inner(program_, graph_, body, this);
  inner.names_ = names_;
  for (size_t index = 0; index < arguments.size(); ++index) {
    inner.define(body.inputs[index].name, arguments[index]);
  }
  std::vector<int> outputs(body.outputs.size());
  std::iota(outputs.begin(), outputs.end(), 0);
  return inner.build(outputs);
}

}  // namespace infer::onnx
