#pragma once

#include "core/symbols.h"
#include "infer/report.h"
#include "runtime/engine.h"

namespace infer {

/// A model's graph for one call, as the file wrote it and with the file's names. The engine's
/// weights must be locked for as long as it lives.
class OriginalGraph {
 public:
  /// `sizes` are the values of all the symbols, as a run on these inputs measured them.
  OriginalGraph(const Engine& engine, const NamedTensors& inputs, const Shape& sizes);

  const Graph& graph() const { return graph_; }
  /// The results of the file's nodes, in the order in which they are computed.
  const NamedValues& names() const { return names_; }
  GraphReport report() const;

 private:
  const Source& source_;
  Symbols symbols_;
  WeightStore weights_;
  Graph graph_{symbols_, weights_};
  NamedValues names_;
};

}  // namespace infer
