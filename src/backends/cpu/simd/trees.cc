#include "backends/cpu/simd/trees.h"

#include <limits>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/trees.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::RebindToSigned<Floats> kInts;
using Ints = hn::Vec<decltype(kInts)>;

/// Reads a table of `kSize` entries by shuffles, which beat a gather if they are few.
template <int kSize, class D>
HWY_INLINE hn::Vec<D> shuffle_from(D d, const hn::TFromD<D>* table, Ints index) {
  if constexpr (kSize == 2 * kLanes) {
    const auto lanes = hn::IndicesFromVec(d, hn::And(index, hn::Set(kInts, kSize - 1)));
    return hn::TwoTablesLookupLanes(d, hn::LoadU(d, table), hn::LoadU(d, table + kLanes), lanes);
  } else {
    return hn::IfThenElse(hn::RebindMask(d, hn::TestBit(index, hn::Set(kInts, kSize / 2))),
                          shuffle_from<kSize / 2>(d, table + kSize / 2, index),
                          shuffle_from<kSize / 2>(d, table, index));
  }
}

template <class D>
HWY_INLINE hn::Vec<D> look_up(D d, const hn::TFromD<D>* table, int64_t size, Ints index) {
  static_assert(8 * kLanes <= kTablePadding);
  if (size <= 2 * kLanes) return shuffle_from<2 * kLanes>(d, table, index);
  if (size <= 4 * kLanes) return shuffle_from<4 * kLanes>(d, table, index);
  if (size <= 8 * kLanes) return shuffle_from<8 * kLanes>(d, table, index);
  return hn::GatherIndex(d, table, index);
}

/// As `key_of`.
HWY_INLINE Ints keys_of(Vector x, bool nan_goes_above) {
  using Limits = std::numeric_limits<std::int32_t>;
  const Ints magnitude = hn::BitCast(kInts, hn::Abs(x));
  return hn::IfThenElse(
      hn::RebindMask(kInts, hn::IsNaN(x)),
      hn::Set(kInts, nan_goes_above ? Limits::max() : Limits::min()),
      hn::IfNegativeThenElse(hn::BitCast(kInts, x), hn::Neg(magnitude), magnitude));
}

void find_bins(const float* values, int rows, bool nan_goes_above, const std::int32_t* thresholds,
               int levels, std::int8_t* bins) {
  constexpr int kVectors = 4;
  constexpr hn::Rebind<std::int8_t, Floats> kBytes;
  for (int row = 0; row < rows; row += kVectors * kLanes) {
    Ints keys[kVectors];
    Ints found[kVectors];
    INFER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      keys[v] = keys_of(load(values + row + v * kLanes), nan_goes_above);
      found[v] = hn::Zero(kInts);
    }
    for (int size = 1; size < 1 << levels; size *= 2) {
      INFER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const auto exceeds = hn::Gt(keys[v], look_up(kInts, thresholds + size - 1, size, found[v]));
        found[v] = hn::Sub(hn::Add(found[v], found[v]), hn::VecFromMask(kInts, exceeds));
      }
    }
    INFER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      hn::StoreU(hn::DemoteTo(kBytes, hn::Sub(found[v], hn::Set(kInts, 128))), kBytes,
                 bins + row + v * kLanes);
    }
  }
}

void find_leaves(std::span<const SweptSplit> splits, const std::int8_t* bins, int rows,
                 std::uint8_t* leaves) {
  constexpr int kVectors = 4;
  constexpr int64_t kWidth = 4 * int64_t{kLanes};
  constexpr hn::Repartition<std::int8_t, Floats> kBytes;
  constexpr hn::RebindToUnsigned<Floats> kWords;
  static_assert(kSweptRows % (kVectors * kWidth) == 0);
  for (int64_t row = 0; row < rows; row += kVectors * kWidth) {
    hn::Vec<decltype(kBytes)> at[kVectors];
    INFER_UNROLL
    for (auto& leaf : at) leaf = hn::Zero(kBytes);
    for (const SweptSplit& split : splits) {
      const auto bin = hn::BitCast(kBytes, hn::Set(kWords, split.bin));
      const auto from = hn::BitCast(kBytes, hn::Set(kWords, split.from));
      const auto to = hn::BitCast(kBytes, hn::Set(kWords, split.to));
      INFER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const auto above = hn::Gt(hn::LoadU(kBytes, bins + split.column + row + v * kWidth), bin);
        at[v] = hn::IfThenElse(hn::MaskedEq(above, at[v], from), to, at[v]);
      }
    }
    INFER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      hn::StoreU(at[v], kBytes, reinterpret_cast<std::int8_t*>(leaves) + row + v * kWidth);
    }
  }
}

void add_leaf_weights(const std::uint8_t* leaves, int rows, std::span<const float> weights,
                      float* scores) {
  constexpr hn::Rebind<std::uint8_t, Floats> kBytes;
  for (int row = 0; row < rows; row += kLanes) {
    const Ints leaf = hn::PromoteTo(kInts, hn::LoadU(kBytes, leaves + row));
    const Vector weight = look_up(kFloats, weights.data(), std::ssize(weights), leaf);
    store(hn::Add(load(scores + row), weight), scores + row);
  }
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, find_bins,
               (const float* values, int rows, bool nan_goes_above, const std::int32_t* thresholds,
                int levels, std::int8_t* bins),
               (values, rows, nan_goes_above, thresholds, levels, bins))
INFER_DISPATCH(void, find_leaves,
               (std::span<const SweptSplit> splits, const std::int8_t* bins, int rows,
                std::uint8_t* leaves),
               (splits, bins, rows, leaves))
INFER_DISPATCH(void, add_leaf_weights,
               (const std::uint8_t* leaves, int rows, std::span<const float> weights,
                float* scores),
               (leaves, rows, weights, scores))

}  // namespace infer::cpu
#endif
