#pragma once

#include "ops/containers.h"

// Where the items of a sequence are known while building, these work on the items themselves, and
// the sequence never reaches the plan.
namespace infer {

Dim length_of(Value sequence);

/// The item at an integer position. A negative one counts from the end.
Value item_at(Value sequence, Value position);
/// The sequence with `count` items from `start` replaced by others.
Value splice(Value sequence, Dim start, int count, Inputs others);

/// Cuts an axis into pieces of one length, but for the last, which may be shorter.
Value split_to_sequence(Value x, int axis, Dim length);
/// A piece for each position of an axis, without that axis.
Value unstack(Value x, int axis);
/// Joins the items along one of their axes, or along a new one.
Value join_items(Value sequence, int64_t axis, bool is_new_axis);

}  // namespace infer
