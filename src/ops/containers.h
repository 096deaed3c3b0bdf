#pragma once

#include "core/graph.h"

// Sequences, maps and absent optionals are vectors whose elements are tensors. Slice, Concat and
// Gather work on them as on any vector, and a fact tells their length but nothing of their items.
namespace infer {

/// A container whose items are copies of its inputs.
struct Pack {
  static constexpr std::string_view kName = "Pack";
  auto fields() const { return std::tie(dtype); }
  Facts infer(Inputs inputs) const { return {{dtype, {std::ssize(inputs)}}}; }
  static void evaluate(const Evaluation& call);

  DType dtype;
};

/// One item of a container, whose type and shape are known.
struct Unpack {
  static constexpr std::string_view kName = "Unpack";
  auto fields() const { return std::tie(index, dtype, shape, order); }
  Facts infer(Inputs /*inputs*/) const { return {{dtype, shape}}; }
  void evaluate(const Evaluation& call) const;

  int64_t index;
  DType dtype;
  Dims shape;
  std::optional<Permutation> order = {};  ///< It transposes the item, and `shape` is the result's.
};

inline Value pack(Graph& graph, Inputs items, DType dtype = DType::Sequence) {
  return graph.wire(Pack{dtype}, items)[0];
}
inline Value none(Graph& graph) { return pack(graph, {}, DType::None); }

/// All the items, such as a map's keys and values. The graph is tied to their number. Unless they
/// were packed in this graph, their types and shapes are measured.
Values unpack(Value container);

}  // namespace infer
