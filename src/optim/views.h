#pragma once

#include "core/axis_change.h"
#include "core/graph.h"

// Reshapes and transposes, seen as changes of axes, and what they cost.
namespace infer {

/// Whether a reshape or a transpose computes the value.
bool is_rearranged(Value value);
/// The change that computes such a value from its operand.
std::optional<AxisChange> change_behind(Value value);
/// Wires the change, as up to three views.
Value rearrange(Value x, const AxisChange& change);

/// Wires a node's operator to inputs of other sizes. `shape` is that of the new result, which a
/// reshape or a broadcast has to be told.
Value rewire(const Op& op, Inputs inputs, const Dims& shape);

/// What the rules that move views make less of: the bytes that are transposed on each call, and one
/// for each view. This is the cost of wiring a change of a value with the elements of `like`.
int64_t cost_of(const AxisChange& change, Value like);
/// The cost of the node that computes the value.
int64_t cost_of(Value value);

}  // namespace infer
