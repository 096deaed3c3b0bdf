#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "core/checked.h"

// Exact conversions between float32 and the 16-bit floats, at memory speed.
namespace infer {

constexpr bool is_half_float(DType dtype) { return dtype == DType::BF16 || dtype == DType::F16; }

void widen_half_floats(DType dtype, const std::uint16_t* from, float* to, std::int64_t count);

/// A contiguous float32 tensor in 16 bits, if that loses nothing. Many models were trained in 16
/// bits and only exported in 32.
std::optional<Tensor> narrowed_exactly(const Tensor& floats);

constexpr std::int64_t kFloatsInPiece = 16384;
/// Gives up to `kFloatsInPiece` elements, which stay valid until it is next called.
using FloatPieces = std::function<const float*(std::int64_t first, std::int64_t count)>;
/// The same, for floats that need never be in memory all at once.
std::optional<Tensor> narrowed_exactly(const Shape& shape, const FloatPieces& floats);

/// Whether float32 weights of this shape are narrowed if they can be.
inline bool is_worth_narrowing(const Shape& shape) {
  return shape.size() == 2 && volume(shape) >= 4096;
}

}  // namespace infer
