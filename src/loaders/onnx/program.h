#pragma once

#include <unordered_map>

#include "core/weight.h"
#include "infer/custom_operator.h"
#include "loaders/onnx/document.h"

namespace infer {
class WeightStore;
}

namespace infer::onnx {

/// Such as `Conv "/conv1/Conv"`. A node with no name goes by its first output.
std::string describe(const NodeDef& node);
const std::string& name_of(const NodeDef& node);

/// A document that is ready to be built any number of times: its functions are inlined, its graphs
/// are checked, and its tensors have moved into the weight store.
class Program : public std::enable_shared_from_this<Program> {
 public:
  Program(Document document, WeightStore& weights, std::vector<CustomOperator> custom_operators);

  const Document& document() const { return document_; }
  /// Null if the user gave none for this node.
  const CustomOperator* custom_operator(const NodeDef& node) const;
  /// What became of a tensor attribute of the document.
  const Constant& constant(const Tensor& original) const { return constants_.at(&original); }

  /// The nodes that some outputs of a graph need, each after those that it reads.
  std::vector<const NodeDef*> order(const GraphDef& graph, std::span<const int> outputs) const;

  /// The names that a subgraph takes from the graphs around it.
  const std::vector<std::string_view>& captures(const GraphDef& graph) const {
    return wirings_.at(&graph).captures;
  }

 private:
  struct Wiring {
    std::vector<std::vector<int>>
        needs;                      ///< For each node, the nodes that it or its subgraphs read.
    std::vector<int> output_nodes;  ///< -1 where no node of this graph is the source.
    std::vector<std::string_view> captures;
  };

  /// Returns the names that the graph takes from those around it.
  std::vector<std::string_view> prepare(GraphDef& graph, WeightStore& weights, int depth);
  void intern(Tensor& tensor, WeightStore& weights);

  Document document_;
  std::vector<CustomOperator> custom_operators_;
  std::unordered_map<const Tensor*, Constant> constants_;
  std::unordered_map<const GraphDef*, Wiring> wirings_;
};

}  // namespace infer::onnx
