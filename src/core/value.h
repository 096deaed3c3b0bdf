#pragma once

#include <span>

#include "core/fact.h"

namespace infer {

class Graph;
class Op;
struct Node;

/// One output of a node, and the handle through which graphs are read and extended.
class Value {
 public:
  Value() = default;
  explicit Value(Node* node, int slot = 0) : node_(node), slot_(slot) {}

  explicit operator bool() const { return node_ != nullptr; }
  const Node& node() const { return *node_; }
  int slot() const { return slot_; }
  Graph& graph() const;

  const Fact& fact() const;
  DType dtype() const { return fact().dtype; }
  const Dims& shape() const { return fact().shape; }
  int rank() const { return fact().rank(); }
  /// A negative axis counts from the end.
  Dim size(int axis) const { return shape()[axis < 0 ? axis + rank() : axis]; }
  const std::optional<Constant>& constant() const { return fact().constant; }
  /// The number that every element is, if this is such a constant.
  std::optional<double> uniform() const {
    return constant() ? constant()->uniform() : std::nullopt;
  }

  /// The operator that computes this value, if it is a `T`; else null.
  template <class T>
  const T* produced_by() const;
  /// An input of the node that computes this value.
  Value operand(int index) const;
  /// How many inputs read it. Being an output of the graph counts.
  size_t use_count() const;

  bool operator==(const Value&) const = default;

 private:
  friend class Graph;

  Node* node_ = nullptr;
  int slot_ = 0;
};

using Values = SmallVector<Value, 2>;
using Inputs = std::span<const Value>;

struct ValueHash {
  size_t operator()(const Value& value) const {
    return std::hash<const Node*>{}(&value.node()) + value.slot();
  }
};

}  // namespace infer
