#pragma once

#include <cstdint>

#include "infer/dtype.h"

// Conversions between float32 and other types. They give what `convert` gives, and are fast for
// bools, bytes and 16-bit floats.
namespace infer::cpu {

void to_floats(DType dtype, const void* from, float* to, std::int64_t count);
void from_floats(const float* from, DType dtype, void* to, std::int64_t count);

/// The nearest of the uint8 or int8 levels to `x / scale + zero`.
void quantize_row(const float* x, std::int64_t count, float scale, float zero, void* to,
                  DType dtype = DType::U8);

}  // namespace infer::cpu
