#pragma once

#include <cstdint>

#include "infer/dtype.h"

// The floats that C++ has no type for: those of 16 bits and fewer.
namespace infer {

double decode_minifloat(DType dtype, std::uint32_t bits);

/// Rounds to nearest, ties to even. What is too large becomes infinity; failing that NaN; and in a
/// type that has neither, its largest value.
std::uint32_t encode_minifloat(DType dtype, double value);

}  // namespace infer
