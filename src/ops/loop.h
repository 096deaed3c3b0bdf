#pragma once

#include <functional>

#include "core/graph.h"

namespace infer {

/// One turn of a loop, in the graph of its body.
struct Turn {
  Value number;  ///< An int64 scalar that counts from zero.
  Inputs carried;
  Inputs invariants;
};

struct LoopSpec {
  Value trips;  ///< An int64 scalar: the most turns.
  /// What each turn hands to the next. Types and shapes may change on the way.
  Values carried = {};
  /// What every turn reads. Constants stay constants in the body, and so are packed only once.
  Values invariants = {};
  /// Whether the first carried value is a bool that ends the loop when it is false.
  bool is_conditional = false;
  /// For each result that is stacked along a new first axis: what it is, if there is no turn.
  std::vector<TensorType> stacked = {};
  /// Sets the random numbers of this loop's body apart from those of other loops.
  std::uint64_t stream = 0;
  /// Wires the next carried values, and then the results to stack. It is called during runs, for
  /// each plan that the body needs, so it may hold no value and no symbol of the outer graph.
  std::function<Values(const Turn&)> body = {};
};

/// The last carried values, and then the stacks.
Values loop(const LoopSpec& spec);

}  // namespace infer
