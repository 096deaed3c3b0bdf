#include "core/half_floats.h"

#include <algorithm>
#include <array>
#include <bit>

namespace infer {
namespace {

using std::int64_t;
using std::uint16_t;
using std::uint32_t;

// These have no branches, so that the loops around them are vectorized.
uint32_t choose(bool condition, uint32_t a, uint32_t b) {
  return (a & -uint32_t{condition}) | (b & (uint32_t{condition} - 1));
}

struct Brain {
  static constexpr DType kType = DType::BF16;
  static uint32_t widen(uint32_t bits) { return bits << 16; }
  static uint32_t truncate(uint32_t bits) { return bits >> 16; }
};

struct Half {
  static constexpr DType kType = DType::F16;
  static constexpr uint32_t kRebias = (127 - 15) << 23;

  static uint32_t widen(uint32_t bits) {
    const auto magnitude = static_cast<int>(bits & 0x7FFF);
    const uint32_t normal = (magnitude << 13) + choose(magnitude >= 0x7C00, 2 * kRebias, kRebias);
    const auto subnormal = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    return (bits & 0x8000) << 16 | choose(magnitude < 0x400, subnormal, normal);
  }

  /// Right for finite numbers that fit.
  static uint32_t truncate(uint32_t bits) {
    const auto magnitude = static_cast<int>(bits & 0x7FFFFFFF);
    // The last place of a half is 2^-24, so adding that leaves a subnormal's code in the low bits.
    const auto subnormal = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F);
    return (bits >> 16 & 0x8000) |
           (choose(magnitude < 0x38800000, subnormal, (magnitude - kRebias) >> 13) & 0x7FFF);
  }
};

template <class Format>
void widen(const uint16_t* from, float* to, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) to[i] = std::bit_cast<float>(Format::widen(from[i]));
}

template <class Format>
bool narrow(const float* from, uint16_t* to, int64_t count) {
  uint32_t lost = 0;
#pragma omp simd reduction(| : lost)
  for (int64_t i = 0; i < count; ++i) {
    const auto bits = std::bit_cast<uint32_t>(from[i]);
    const uint32_t code = Format::truncate(bits);
    to[i] = static_cast<uint16_t>(code);
    lost |= Format::widen(code) ^ bits;
  }
  return lost == 0;
}

template <class Format>
std::optional<Tensor> narrowed_to(const Shape& shape, const FloatPieces& floats) {
  const int64_t size = volume(shape);
  std::array<uint16_t, 256> sample{};
  const int64_t sampled = std::min(size, std::ssize(sample));
  if (!narrow<Format>(floats((size - sampled) / 2, sampled), sample.data(), sampled)) {
    return std::nullopt;
  }
  Tensor result = Tensor::uninitialized(Format::kType, shape);
  auto* const to = static_cast<uint16_t*>(result.mutable_data());
  for (int64_t at = 0; at < size; at += kFloatsInPiece) {
    const int64_t count = std::min(kFloatsInPiece, size - at);
    if (!narrow<Format>(floats(at, count), to + at, count)) return std::nullopt;
  }
  return result;
}

}  // namespace

void widen_half_floats(DType dtype, const uint16_t* from, float* to, int64_t count) {
  dtype == DType::BF16 ? widen<Brain>(from, to, count) : widen<Half>(from, to, count);
}

std::optional<Tensor> narrowed_exactly(const Shape& shape, const FloatPieces& floats) {
  if (auto brain = narrowed_to<Brain>(shape, floats)) return brain;
  return narrowed_to<Half>(shape, floats);
}

std::optional<Tensor> narrowed_exactly(const Tensor& floats) {
  return narrowed_exactly(floats.shape(), [&](int64_t first, int64_t /*count*/) {
    return floats.values<float>().data() + first;
  });
}

}  // namespace infer
