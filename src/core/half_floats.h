#pragma once

#include <cstdint>
#include <optional>

#include "infer/tensor.h"

// Exact conversions between float32 and the 16-bit floats, at memory speed.
namespace infer {

constexpr bool is_half_float(DType dtype) { return dtype == DType::BF16 || dtype == DType::F16; }

void widen_half_floats(DType dtype, const std::uint16_t* from, float* to, std::int64_t count);

/// A contiguous float32 tensor in 16 bits, if that loses nothing. Many models were trained in 16
/// bits and only exported in 32.
std::optional<Tensor> narrowed_exactly(const Tensor& floats);

}  // namespace infer
