#pragma once

#include <functional>

#include "core/graph.h"

// For primitives whose reference evaluation is also their best CPU kernel. Their `evaluate` takes a
// `ForRanges`, through which a device can spread the work over its threads. One that defines
// `kReadsStrides` also takes inputs that are not contiguous.
namespace infer {

using RangeWork = std::function<void(int64_t first, int64_t last)>;
/// Calls `work` on ranges that together cover `items`, in any order and perhaps at once. `cost` is
/// roughly the elements that one item touches.
using ForRanges = std::function<void(int64_t items, int64_t cost, const RangeWork& work)>;

/// The `ForRanges` that stays on this thread.
void in_turn(int64_t items, int64_t cost, const RangeWork& work);

/// `to.assign(from)`, in ranges.
void copy_in_ranges(const Tensor& to, const Tensor& from, const ForRanges& for_ranges);

/// Up to `kMostLanes` neighbouring lines of elements along the middle axis of an `AroundAxis`.
struct Lanes {
  static constexpr int64_t kMostLanes = 256;

  int64_t outer;
  int64_t first;  ///< On the inner axis.
  int64_t count;
};

/// Calls `visit(lanes)` until every line has been visited.
template <class Visit>
void for_lanes(const AroundAxis& around, const ForRanges& for_ranges, const Visit& visit) {
  const int64_t strips = ceil_div(around.inner, Lanes::kMostLanes);
  const int64_t cost = around.length * std::min(around.inner, Lanes::kMostLanes);
  for_ranges(around.outer * strips, cost, [&](int64_t first, int64_t last) {
    for (int64_t item = first; item < last; ++item) {
      const int64_t lane = item % strips * Lanes::kMostLanes;
      visit(Lanes{item / strips, lane, std::min(Lanes::kMostLanes, around.inner - lane)});
    }
  });
}

}  // namespace infer
