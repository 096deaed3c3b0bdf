#pragma once

#include "optim/rule.h"

namespace infer::cpu {

/// Puts operators into the forms that have kernels: channels last, between transposes.
Rules layout_preferences();
/// Fits products of bytes to the integer kernel, or else to the float32 one where that is exact.
Rules integer_preferences();
/// Does arithmetic on 16-bit floats in float32.
Rules half_preferences();

}  // namespace infer::cpu
