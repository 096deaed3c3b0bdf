#pragma once

#include "optim/target.h"

// The families of rules, a file each. Some keep state, so each call makes a fresh set.
namespace infer {

/// Folds constants, merges duplicates, and drops what does nothing. It includes the next two.
Rules simplifications();
Rules cast_simplifications();
/// None of these raises the cost that `change_axes` lowers.
Rules view_simplifications();
/// Makes one number of an operand that only repeats it, such as the gain of a norm that has none.
Rule compact_constants();

/// Finds activations and normalizations that were exported piece by piece.
Rules composite_fusions();
Rules attention_fusions();
Rule fuse_rotary_embedding();
/// Turns assignments through a mask into element-wise choices.
Rules masking_fusions();

/// Leaves padding with zeros to the window that slides over it.
Rules padding_fusions();

/// Moves convolutions of single pixels to the smaller side of a resizing or a pooling.
Rules resampling_reorderings();

/// Turns products of dequantized values into products of their levels.
Rules integer_fusions();
/// Shortens the element-wise work of quantizing and dequantizing.
Rules level_simplifications();

/// Moves slices and gathers up past the work that they would discard.
Rules pushdowns();
/// Moves work on one operand to before a copy, where it has fewer elements or can be fused.
Rule move_unary_work(const Target& target);

/// Rearranges the axes of whole regions, wherever that leaves fewer bytes to transpose, or as many
/// and fewer views. The views that match `proposers` propose the changes.
Rule change_axes(const Pattern& proposers);

/// Changes the axes of a loop's carried values at both ends of a turn, if its body, as `optimize`
/// leaves it, then transposes fewer bytes.
Rule change_carried_axes(std::function<void(Graph&)> optimize);

/// Joins element-wise operators to each other, and to the kernels that feed them.
Rules elementwise_fusions(const Target& target);
/// Makes one product of an attention's projections.
Rule merge_siblings(const Target& target);

// What several families ask.

/// The smallest value that broadcasts to this one, in the draft of the match.
Value tap_compact(Match& m, Value value);
/// Whether that is smaller than the value itself.
bool is_broadcast(Value value);
/// Whether the node is element-wise work that refuses some numbers, so must not be shown others.
bool may_fail(const Node& node);
/// Whether the device can do element-wise work on the node's result before storing it.
bool takes_epilogue(const Node& node, const Target& target);
/// Whether it is a `MatMul`, of floats, bytes or blocks.
bool is_matrix_product(const Op& op);

}  // namespace infer
