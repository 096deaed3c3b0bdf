#pragma once

#include <memory>
#include <variant>

#include "core/axis_change.h"
#include "core/graph.h"

namespace infer {

/// A change of all the values whose axes line up, before it is fitted to each. Null is no change.
using SharedChange = std::shared_ptr<const AxisChange>;

/// Null if the value cannot undergo the change.
SharedChange fitted(const SharedChange& change, Value value);

/// How a node would work if the axes of one of its inputs or outputs were changed.
struct Passage {
  /// Wires the node anew, to inputs that have undergone their changes.
  Values wire(Inputs inputs) const;

  /// What each of its inputs, and then each of its outputs, must undergo.
  std::vector<SharedChange> changes;
  std::variant<Op, SharedChange> work;  ///< The latter if it is a view.
  int64_t cost = 0;
};

/// The node absorbs the change, or passes it on, perhaps rewritten; or it blocks it, and there is
/// no passage. `port` counts through the node's inputs and then its outputs.
std::optional<Passage> passage_through(const Node& node, int port, const SharedChange& change);

inline Value value_at(const Node& node, int port) {
  const auto inputs = static_cast<int>(node.inputs.size());
  return port < inputs ? node.inputs[port] : node.output(port - inputs);
}

}  // namespace infer
