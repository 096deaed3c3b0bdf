#include "loaders/onnx/loop_body.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "loaders/onnx/scope.h"
#include "ops/reduce.h"

namespace infer::onnx {
namespace {

using Names = std::unordered_set<std::string_view>;
using Nodes = std::vector<const NodeDef*>;

/// Calls `is_pure` on each node that needs nothing of the turn, in order.
template <class IsPure>
void visit_invariants(const Subgraph& body, const Nodes& nodes, const IsPure& is_pure) {
  Names varying;
  for (const Port& input : body.definition->inputs) varying.insert(input.name);
  const auto varies = [&](const std::string& name) {
    return !name.empty() && varying.contains(name);
  };
  for (const NodeDef* node : nodes) {
    if (std::ranges::any_of(node->inputs, varies) || !subgraphs_of(*node).empty() ||
        body.program->custom_operator(*node) || !is_pure(*node)) {
      varying.insert(node->outputs.begin(), node->outputs.end());
    }
  }
}

/// A constant, a size or a view costs a turn nothing, and the body learns more by wiring it itself.
bool is_worth_passing(Value value) {
  return value.node().varies && !value.node().op.is_view() && !is_container(value.dtype());
}

}  // namespace

LoopBody::LoopBody(Subgraph body, Values& captures, const std::function<bool()>& has_a_turn)
    : body_(std::move(body)), captured_(body_.program->captures(*body_.definition)) {
  const GraphDef& definition = *body_.definition;
  const Program& program = *body_.program;
  nodes_ = program.order(definition, axis_range(0, static_cast<int>(definition.outputs.size())));

  Names data;
  for (size_t index = 0; index < captures.size(); ++index) {
    if (captures[index].node().varies) data.insert(captured_[index]);
  }
  bool has_work = false;
  visit_invariants(body_, nodes_, [&](const NodeDef& node) {
    for (const std::string& name : node.inputs) has_work = has_work || data.contains(name);
    return true;
  });
  if (!has_work || !has_a_turn()) return;

  Graph& graph = captures[0].graph();
  Scope scope(program, graph, definition);
  for (size_t index = 0; index < captures.size(); ++index) {
    scope.define(captured_[index], captures[index]);
  }
  Names known;
  visit_invariants(body_, nodes_, [&](const NodeDef& node) {
    const auto before = std::ssize(graph.nodes());
    scope.lower_at_place(node);
    const auto is_impure = [](const Node& wired) { return wired.op.is_impure(); };
    if (std::any_of(graph.nodes().begin() + before, graph.nodes().end(), is_impure)) return false;
    for (const std::string& name : node.outputs) {
      if (!name.empty() && is_worth_passing(scope.look_up(name))) known.insert(name);
    }
    return true;
  });

  // From the outputs back, what is known is passed in, and the rest is left to each turn.
  Names needed;
  const auto need = [&](std::string_view name) {
    if (name.empty() || !needed.insert(name).second || !known.contains(name)) return;
    captured_.push_back(name);
    captures.push_back(scope.look_up(name));
  };
  for (const Port& output : definition.outputs) need(output.name);
  const auto is_open = [&](const std::string& name) {
    return needed.contains(name) && !known.contains(name);
  };
  Nodes left;
  for (const NodeDef* node : std::views::reverse(nodes_)) {
    if (std::ranges::none_of(node->outputs, is_open)) continue;
    left.push_back(node);
    std::ranges::for_each(node->inputs, need);
    for (const GraphDef* inner : subgraphs_of(*node)) {
      std::ranges::for_each(program.captures(*inner), need);
    }
  }
  nodes_.assign(left.rbegin(), left.rend());
}

Values LoopBody::wire(Graph& graph, Inputs arguments, Inputs captures) const {
  const GraphDef& definition = *body_.definition;
  Scope scope(*body_.program, graph, definition);
  for (size_t index = 0; index < captures.size(); ++index) {
    scope.define(captured_[index], captures[index]);
  }
  scope.define_inputs(arguments);
  for (const NodeDef* node : nodes_) scope.lower_at_place(*node);
  Values results;
  for (const Port& output : definition.outputs) results.push_back(scope.look_up(output.name));
  return results;
}

}  // namespace infer::onnx
