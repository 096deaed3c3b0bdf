#pragma once

#include "core/graph.h"

namespace infer {

/// A rotary position embedding: turns each pair of elements of the last axis by its angle. A pair
/// is two neighbours if `is_interleaved`, and else the same place in each half.
///
/// The cosines and sines have the rank of `x`, and an entry for each element, for each pair, or one
/// for all. The work is element-wise on views, and the part on the sines is shared by all layers.
Value rotate_pairs(Value x, Value cosines, Value sines, bool is_interleaved);

}  // namespace infer
