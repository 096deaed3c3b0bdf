#include "backends/cpu/simd/key_scores.h"

#include <algorithm>
#include <limits>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/key_scores.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE void prefetch(const SpacedRows& rows, int64_t first, int64_t end) {
  constexpr int kLineFloats = 16;
  for (int64_t row = first; row < end; ++row) {
    for (int64_t at = 0; at < rows.length; at += kLineFloats) {
      prefetch_to_read(rows.data + row * rows.step + at);
    }
  }
}

/// The products of a query with a vector's worth of keys, of which the last may be repeated.
HWY_INLINE Vector products(const float* query, const SpacedRows& keys, int64_t first,
                           int64_t count) {
  Vector sums[kLanes];
  clear(sums);
  for (int64_t at = 0; at < keys.length; at += kLanes) {
    const Vector factor = load(query + at);
    const float* key = keys.data + first * keys.step + at;
    INFER_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      sums[lane] = hn::MulAdd(factor, load(key), sums[lane]);
      if (lane + 1 < count) key += keys.step;
    }
  }
  // Each round adds neighbouring lanes, and packs two vectors into one.
  INFER_UNROLL
  for (int left = kLanes / 2; left > 0; left /= 2) {
    INFER_UNROLL
    for (int i = 0; i < left; ++i) {
      sums[i] = hn::Add(hn::ConcatEven(kFloats, sums[2 * i + 1], sums[2 * i]),
                        hn::ConcatOdd(kFloats, sums[2 * i + 1], sums[2 * i]));
    }
  }
  return sums[0];
}

void score_keys(const KeyScores& work, float* scores, int64_t step, float* largest) {
  const int64_t queries = std::ssize(work.masks);
  const Vector shut_out = splat(-std::numeric_limits<float>::infinity());
  constexpr int kKeysAhead = 32;
  for (int64_t first = 0; first < work.count; first += kLanes) {
    const int64_t count = std::min<int64_t>(kLanes, work.count - first);
    for (int64_t row = 0; row < queries; ++row) {
      const int64_t from = first + kLanes * row / queries;
      const int64_t end = first + kLanes * (row + 1) / queries;
      prefetch(work.values, from, end);
      prefetch(work.keys, from + kKeysAhead, end + kKeysAhead);
      const float* const query = work.queries.data + row * work.queries.step;
      const Vector mask = work.masks[row] ? load(work.masks[row] + first, count) : zero();
      const Vector sums = count == kLanes ? products(query, work.keys, first, kLanes)
                                          : products(query, work.keys, first, count);
      store(hn::IfThenElse(hn::FirstN(kFloats, count), hn::MulAdd(sums, splat(work.scale), mask),
                           shut_out),
            scores + row * step + first);
    }
  }
  for (int64_t row = 0; row < queries; ++row) {
    Vector most = shut_out;
    for (int64_t at = 0; at < work.count; at += kLanes) {
      most = maximum(most, load(scores + row * step + at));
    }
    largest[row] = hn::AllFalse(kFloats, hn::IsNaN(most)) ? hn::ReduceMax(kFloats, most)
                                                          : std::numeric_limits<float>::quiet_NaN();
  }
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, score_keys,
               (const KeyScores& work, float* scores, std::int64_t step, float* largest),
               (work, scores, step, largest))

}  // namespace infer::cpu
#endif
