#pragma once

#include <functional>

#include "loaders/onnx/importer.h"

namespace infer::onnx {

/// The body of a loop, less the work that is the same on every turn.
class LoopBody {
 public:
  /// Wires that work beside the values that the body captures, and appends its results to them.
  /// Such work could fail, so this is done only if `has_a_turn`, which is asked only if there is
  /// any.
  LoopBody(Subgraph body, Values& captures, const std::function<bool()>& has_a_turn);

  /// Wires one turn. `captures` stand for all that the constructor left in its own.
  Values wire(Graph& graph, Inputs arguments, Inputs captures) const;

 private:
  Subgraph body_;
  std::vector<std::string_view> captured_;
  std::vector<const NodeDef*> nodes_;  // Those that each turn needs, in order.
};

}  // namespace infer::onnx
