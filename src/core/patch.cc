#include "core/patch.h"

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
    entry->second = draft_->add_input(static_cast<int>(tapped_.size()), existing.fact());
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
  std::vector<std::vector<Use>> users;
  for (const auto& [existing, replacement] : shunts_) {
    if (existing.dtype() != replacement.dtype() ||
        !ask_equal(existing.shape(), replacement.shape())) {
      fail("internal error: ", describe(), " turns ", existing.fact(), " into ",
           replacement.fact());
    }
    users.push_back(existing.node().uses[existing.slot()]);
  }

  Graph& graph = *place_->graph;
  std::vector<const Node*> copies(draft_->nodes().size());
  const auto in_graph = [&](Value drafted) {
    if (const auto* tap = drafted.produced_by<Input>()) return tapped_[tap->index];
    return copies[drafted.node().id]->output(drafted.slot());
  };
  std::vector<const Node*> touched;
  for (const Node& node : draft_->nodes()) {
    if (node.op.as<Input>()) continue;
    Values inputs;
    for (const Value& input : node.inputs) inputs.push_back(in_graph(input));
    touched.push_back(copies[node.id] = &graph.append(node.op, node.name, inputs, node.outputs));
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
      for (const std::vector<Use>& uses : relieved->uses) {
        if (uses.size() == 1) touched.push_back(uses[0].node);
      }
    }
  }
  return touched;
}

}  // namespace infer
