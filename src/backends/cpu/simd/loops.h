#pragma once

#include "ops/elementwise.h"

namespace infer::cpu {

/// Applies a function to `count` neighbouring elements. The result may not overlap an operand.
using Loop = void (*)(void* result, const void* a, const void* b, const void* c, int64_t count);

/// The loop for a last operand of this type, or null. There are loops for bool, float64 and the
/// integers of whole bytes, and for casts, comparisons and choices that involve float32.
Loop loop_of(const Elementwise& op, DType dtype);

}  // namespace infer::cpu
