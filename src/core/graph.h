#pragma once

#include <deque>
#include <initializer_list>
#include <string>
#include <unordered_map>

#include "core/op.h"

namespace infer {

class Symbols;
class WeightStore;

/// One input of a node.
struct Use {
  Node* node;
  int index;
};

using Uses = SmallVector<Use, 2>;

struct Node {
  Graph* graph;
  int id;
  Op op;
  std::string name;  ///< Of the node in the file that this one descends from.
  Values inputs;
  Facts outputs;
  SmallVector<Uses, 1> uses;          ///< Of each output, in no particular order.
  SmallVector<int, 4> use_positions;  ///< Where each input's producer lists this node.
  bool varies = false;                ///< From call to call, when the sizes are the same.
  bool is_removed = false;

  Value output(int slot = 0) const { return Value(const_cast<Node*>(this), slot); }
};

/// What is known of the call that caused a build.
struct Occasion {
  std::span<const Tensor> inputs;
  /// The values of the first symbols, as far as the call has got.
  std::span<const int64_t> sizes;
};

/// Nodes joined by values. Builders append to it with `wire`; after that only patches change it.
class Graph {
 public:
  Graph(Symbols& symbols, WeightStore& weights) : symbols_(symbols), weights_(weights) {}
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  Symbols& symbols() const { return symbols_; }
  WeightStore& weights() const { return weights_; }

  /// Names the nodes that are added from now on.
  void set_name(std::string name) { name_ = std::move(name); }

  Value add_input(int index, Fact fact);
  /// Equal constants share a node.
  Value add_constant(Constant constant);
  Value add_constant(const Tensor& values);
  /// An integer tensor with these elements.
  Value add_dims(Dims elements, Shape shape, DType dtype = DType::I64);
  void add_output(Value value);

  /// Applies an operator. What can be known at once (shape arithmetic, small constants, views of
  /// constants) comes back as constants, and adds no node of that operator.
  Values wire(const Op& op, Inputs inputs);

  /// Removed nodes keep their place, so ids are stable.
  const std::deque<Node>& nodes() const { return nodes_; }
  Values outputs() const;
  /// The nodes that run for their own sake: each `Measure` in order, then each `Output`.
  std::vector<const Node*> roots() const;

  // These serve `Patch`, and check nothing.
  Node& append(Op op, std::string name, Inputs inputs, Facts outputs);
  /// Empties the graph, for another to take its nodes over.
  std::deque<Node> release_nodes() { return std::move(nodes_); }
  void redirect(Use use, Value to);
  /// Removes the node if nothing uses it, and so on upstream. Returns the nodes that lost a user.
  std::vector<const Node*> remove_if_unused(const Node& node);

  /// Valid while the graph is being built.
  Occasion occasion;
  /// The first symbol whose hint is a guess, if any.
  std::optional<int> first_guess;

 private:
  void link(Use use);
  void unlink(Use use);

  Symbols& symbols_;
  WeightStore& weights_;
  std::deque<Node> nodes_;
  std::unordered_multimap<size_t, const Node*> constants_;
  std::vector<const Node*> measures_;
  std::vector<const Node*> outputs_;
  std::string name_;
};

inline Graph& Value::graph() const { return *node_->graph; }
inline const Fact& Value::fact() const { return node_->outputs[slot_]; }
inline Value Value::operand(int index) const { return node_->inputs[index]; }
inline size_t Value::use_count() const { return node_->uses[slot_].size(); }

template <class T>
const T* Value::produced_by() const {
  return node_->op.as<T>();
}

/// Applies an operator that has one output, in the graph of its inputs.
inline Value wire(const Op& op, Inputs inputs) { return inputs[0].graph().wire(op, inputs)[0]; }
inline Value wire(const Op& op, std::initializer_list<Value> inputs) {
  return wire(op, Inputs(inputs.begin(), inputs.size()));
}

}  // namespace infer
