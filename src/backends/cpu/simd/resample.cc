#include "backends/cpu/simd/resample.h"

#include <algorithm>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/resample.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToSigned<Floats> kIndices;
constexpr int kRows = 8;

/// Adds one tap to the same vector of positions in each row. Where the sources lie within two
/// vectors, as they do unless the axis shrinks much, a shuffle takes the place of a gather.
HWY_INLINE void add_tap(Vector (&sums)[kRows], const std::int32_t* sources, Vector weight,
                        const float* x, int64_t rows, int64_t length) {
  const auto positions = hn::LoadU(kIndices, sources);
  const auto add = [&](const auto& pick) HWY_ATTR {
    INFER_UNROLL
    for (int r = 0; r < kRows; ++r) {
      if (r < rows) sums[r] = hn::MulAdd(weight, pick(x + r * length), sums[r]);
    }
  };
  const auto [low, high] = std::minmax(sources[0], sources[kLanes - 1]);
  if (high - low >= 2 * kLanes) {
    return add([&](const float* row) HWY_ATTR { return hn::GatherIndex(kFloats, row, positions); });
  }
  const auto lanes = hn::IndicesFromVec(kFloats, hn::Sub(positions, hn::Set(kIndices, low)));
  const int64_t left = length - low;
  add([&](const float* row) HWY_ATTR {
    const Vector second = left > kLanes ? load(row + low + kLanes, left - kLanes) : zero();
    return hn::TwoTablesLookupLanes(kFloats, load(row + low, left), second, lanes);
  });
}

void resample_rows(const Taps& taps, const float* x, int64_t rows, int64_t old_length, float* to) {
  for (int64_t row = 0; row < rows; row += kRows) {
    for (int64_t at = 0; at < taps.length; at += kLanes) {
      Vector sums[kRows];
      clear(sums);
      for (int64_t entry = at; entry < taps.count * taps.step; entry += taps.step) {
        add_tap(sums, taps.sources + entry, load(taps.weights + entry), x + row * old_length,
                rows - row, old_length);
      }
      INFER_UNROLL
      for (int r = 0; r < kRows; ++r) {
        if (row + r < rows) store(sums[r], to + (row + r) * taps.length + at, taps.length - at);
      }
    }
  }
}

/// Writes `kVectors` vectors, or `count` floats if that is fewer.
template <int kVectors>
HWY_INLINE void weigh_rows(const Taps& taps, int64_t at, const float* x, int64_t columns,
                           int64_t count, float* to) {
  Vector sums[kVectors];
  clear(sums);
  for (int64_t entry = at; entry < taps.count * taps.step; entry += taps.step) {
    const float* const row = x + taps.sources[entry] * columns;
    INFER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      sums[v] = hn::MulAdd(splat(taps.weights[entry]), load(row + v * kLanes, count), sums[v]);
    }
  }
  INFER_UNROLL
  for (int v = 0; v < kVectors; ++v) store(sums[v], to + v * kLanes, count);
}

void resample_across_rows(const Taps& taps, int64_t at, const float* x, const TileOut& out) {
  constexpr int kWide = 4;
  const int64_t step = out.rows * out.columns;
  for (int64_t row = 0; row < out.rows; ++row, x += out.columns) {
    float* const to = out.data + row * out.row_step;
    int64_t column = 0;
    for (; column + kWide * kLanes <= out.columns; column += kWide * kLanes) {
      weigh_rows<kWide>(taps, at, x + column, step, kLanes, to + column);
    }
    for (; column < out.columns; column += kLanes) {
      weigh_rows<1>(taps, at, x + column, step, out.columns - column, to + column);
    }
  }
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, resample_rows,
               (const Taps& taps, const float* x, std::int64_t rows, std::int64_t old_length,
                float* to),
               (taps, x, rows, old_length, to))
INFER_DISPATCH(void, resample_across_rows,
               (const Taps& taps, std::int64_t at, const float* x, const TileOut& out),
               (taps, at, x, out))

}  // namespace infer::cpu
#endif
