#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "core/graph.h"

namespace infer {

/// A proposed change to a graph. It taps values of the graph, wires new nodes to the taps, and
/// shunts the users of old values to new ones. The graph is untouched until the patch is applied.
class Patch {
 public:
  /// The new nodes take the name of `place`.
  Patch(std::string_view rule, const Node& place);

  /// Such as `fuse-silu at "/act/Mul"`.
  std::string describe() const;

  /// Where the new nodes are wired.
  Graph& draft() { return *draft_; }
  /// A value of the graph, as new nodes can read it.
  Value tap(Value existing);
  Values tap(Inputs existing);
  /// Makes the users of `existing` read `replacement`, a value of the draft.
  void shunt(Value existing, Value replacement);

  /// Changes the graph, in time proportional to the patch, after checking that every shunt keeps
  /// its type and shape. Returns the nodes near the change, where rules may now match.
  std::vector<const Node*> apply();

 private:
  std::string_view rule_;
  const Node* place_;
  std::unique_ptr<Graph> draft_;
  Values tapped_;
  std::unordered_map<Value, Value, ValueHash> taps_;
  std::vector<std::pair<Value, Value>> shunts_;
};

}  // namespace infer
