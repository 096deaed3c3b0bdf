#pragma once

#include <bit>
#include <limits>

#include "ops/forest.h"

// The tree kernels compare integer keys, which are ordered as the floats that they stand for. So
// every split is one strict comparison, whatever it does with ties, NaNs and denormals.
namespace infer::cpu {

template <class Float>
using TreeKey = std::conditional_t<sizeof(Float) == 4, std::int32_t, std::int64_t>;

/// A NaN gets the highest or the lowest of all keys. The two zeros get the same one.
template <class Float>
TreeKey<Float> key_of(Float x, bool nan_goes_above) {
  using Key = TreeKey<Float>;
  using Limits = std::numeric_limits<Key>;
  const Key bits = std::bit_cast<Key>(x);
  const Key magnitude = bits & Limits::max();
  if (magnitude > std::bit_cast<Key>(std::numeric_limits<Float>::infinity())) {
    return nan_goes_above ? Limits::max() : Limits::min();
  }
  return bits < 0 ? -magnitude : magnitude;
}

/// The highest key that goes below.
template <class Float>
TreeKey<Float> threshold_key(const Forest::Split& split) {
  const auto nearest = static_cast<Float>(split.threshold);
  const bool goes_above =
      split.ties_go_above ? nearest >= split.threshold : nearest > split.threshold;
  return key_of(nearest, false) - (goes_above ? 1 : 0);
}

/// One way to make keys from rows.
struct KeySource {
  static KeySource of(const Forest::Split& split) { return {split.feature, split.nan_goes_above}; }
  int64_t number() const { return 2 * int64_t{feature} + (nan_goes_above ? 1 : 0); }

  std::int32_t feature;
  bool nan_goes_above;
};

}  // namespace infer::cpu
