#pragma once

#include <cstdint>

#include "backends/cpu/simd/tile.h"

namespace infer::cpu {

/// Each of `length` new positions is a weighted sum of `count` old ones. The tables have a row for
/// each tap, `step` apart, which repeats its last entry up to a whole vector.
struct Taps {
  const std::int32_t* sources;
  const float* weights;
  std::int64_t count;
  std::int64_t length;
  std::int64_t step;
};

/// Resamples each of `rows` dense rows.
void resample_rows(const Taps& taps, const float* x, std::int64_t rows, std::int64_t old_length,
                   float* to);

/// Computes the new position `at` of an axis along which lie dense matrices of the size of `out`.
void resample_across_rows(const Taps& taps, std::int64_t at, const float* x, const TileOut& out);

}  // namespace infer::cpu
