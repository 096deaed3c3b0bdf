#include "core/patch.h"

#include <algorithm>

#include "core/graph_ops.h"

namespace infer {

Patch::Patch(std::string_view rule, const Node& place)
    : rule_(rule),
      place_(&place),
      draft_(std::make_unique<Graph>(place.graph->symbols(), place.graph->weights())) {
  draft_->set_name(place.name);
}

std::string Patch::describe() const { return cat(rule_, " at ", quote(place_->name)); }

Value Patch::tap(Value existing) {
  const auto [entry, is_new] = taps_.try_emplace(existing);
  if (is_new) {
    static const Op tap = Input(0);
    entry->second = draft_->append(tap, {}, {}, Facts(1, existing.fact())).output();
    tapped_.push_back(existing);
  }
  return entry->second;
}

Values Patch::tap(Inputs existing) {
  Values taps;
  for (const Value& value : existing) taps.push_back(tap(value));
  return taps;
}

void Patch::shunt(Value existing, Value replacement) {
  shunts_.emplace_back(existing, replacement);
}

std::vector<const Node*> Patch::apply() {
  // The users are noted first, so that a new node may read the very value that it replaces.
  std::vector<Uses> users;
  for (const auto& [existing, replacement] : shunts_) {
    if (existing.dtype() != replacement.dtype() ||
        !ask_equal(existing.shape(), replacement.shape())) {
      fail("internal error: ", describe(), " turns ", existing.fact(), " into ",
           replacement.fact());
    }
    users.push_back(existing.node().uses[existing.slot()]);
  }

  Graph& graph = *place_->graph;
  std::deque<Node> drafted = draft_->release_nodes();
  Values adopted;  // For each drafted node, what its first output has become.
  const auto in_graph = [&](Value value) {
    const Value first = adopted[value.node().id];
    return first.node().output(first.slot() + value.slot());
  };
  std::vector<const Node*> touched;
  auto next_tap = tapped_.begin();
  for (Node& node : drafted) {
    if (node.op.as<Input>()) {
      adopted.push_back(*next_tap++);
      continue;
    }
    if (node.op.as<Const>()) {
      graph.set_name(std::move(node.name));
      adopted.push_back(graph.add_constant(*std::move(node.outputs[0].constant)));
    } else {
      std::ranges::transform(node.inputs, node.inputs.begin(), in_graph);
      const Node& added = graph.append(std::move(node.op), std::move(node.name), node.inputs,
                                       std::move(node.outputs));
      adopted.push_back(added.output());
    }
    touched.push_back(&adopted.back().node());
  }

  std::vector<const Node*> maybe_unused = touched;
  for (size_t index = 0; index < shunts_.size(); ++index) {
    const auto& [existing, replacement] = shunts_[index];
    for (const Use& use : users[index]) {
      graph.redirect(use, in_graph(replacement));
      touched.push_back(use.node);
    }
    maybe_unused.push_back(&existing.node());
  }
  for (const Node* node : maybe_unused) {
    for (const Node* relieved : graph.remove_if_unused(*node)) {
      // A value that is down to one user may now be fused into it.
      for (const Uses& uses : relieved->uses) {
        if (uses.size() == 1) touched.push_back(uses[0].node);
      }
    }
  }
  return touched;
}

}  // namespace infer
