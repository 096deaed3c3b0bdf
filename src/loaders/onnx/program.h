#pragma once

#include <unordered_map>

#include "core/weight.h"
#include "loaders/onnx/document.h"

namespace infer {
class WeightStore;
}

namespace infer::onnx {

/// Such as `Conv "/conv1/Conv"`. A node with no name goes by its first output.
std::string describe(const NodeDef& node);
const std::string& name_of(const NodeDef& node);

/// A document that is ready to be built any number of times: its graphs are checked, and its
/// tensors have moved into the weight store.
class Program {
 public:
  Program(Document document, WeightStore& weights);

  const Document& document() const { return document_; }
  /// What became of a tensor attribute of the document.
  const Constant& constant(const Tensor& original) const { return constants_.at(&original); }

  /// The nodes that some outputs of a graph need, each after those that it reads.
  std::vector<const NodeDef*> order(const GraphDef& graph, std::span<const int> outputs) const;

 private:
  struct Wiring {
    std::vector<std::vector<int>>
        needs;                      ///< For each node, the nodes that it or its subgraphs read.
    std::vector<int> output_nodes;  ///< -1 where no node of this graph is the source.
  };

  /// Returns the names that the graph takes from those around it.
  std::vector<std::string_view> prepare(GraphDef& graph, WeightStore& weights, int depth);
  void intern(Tensor& tensor, WeightStore& weights);

  Document document_;
  std::unordered_map<const Tensor*, Constant> constants_;
  std::unordered_map<const GraphDef*, Wiring> wirings_;
};

}  // namespace infer::onnx
