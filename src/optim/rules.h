#pragma once

#include "optim/target.h"

// The families of rules, a file each. Some keep state, so each call makes a fresh set.
namespace infer {

/// Folds constants, merges duplicates and views, and drops what does nothing.
Rules simplifications();

/// Finds activations and normalizations that were exported piece by piece.
Rules composite_fusions();
Rules attention_fusions();
Rule fuse_rotary_embedding();

/// Leaves padding with zeros to the window that slides over it.
Rules padding_fusions();

/// Turns products of dequantized values into products of their levels.
Rules integer_fusions();
/// Shortens the element-wise work of quantizing and dequantizing.
Rules level_simplifications();

/// Reorders axes across whole regions, wherever that leaves fewer bytes to transpose.
Rule change_axes();

/// Joins element-wise operators to each other, and to the kernels that feed them.
Rules elementwise_fusions(const Target& target);

/// The smallest value that broadcasts to this one, in the draft of the match.
Value tap_compact(Match& m, Value value);
/// Whether that is smaller than the value itself.
bool is_broadcast(Value value);

}  // namespace infer
