#pragma once

#include "ops/reduce.h"
#include "optim/rule.h"

namespace infer::cpu {

/// Puts operators into the forms that have kernels: channels last, between transposes.
Rules layout_preferences();
/// Fits products of bytes to the integer kernel, or else to the float32 one where that is exact.
Rules integer_preferences();
/// Widens the groups of a convolution to whole vectors.
Rules group_preferences();
/// Does arithmetic on 16-bit floats in float32.
Rules half_preferences();

/// The type that the kernel reduces in. Sums wrap alike in any width, but means do not.
DType reducing_type(Reduction kind, DType dtype);

}  // namespace infer::cpu
