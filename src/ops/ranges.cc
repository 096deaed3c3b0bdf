#include "ops/ranges.h"

#include "core/job.h"

namespace infer {

void in_turn(int64_t items, int64_t cost, const RangeWork& work) {
  constexpr int64_t kElementsBetweenPolls = 1 << 20;
  const int64_t grain = ceil_div(kElementsBetweenPolls, std::max<int64_t>(cost, 1));
  for (int64_t first = 0; first < items; first += grain) {
    poll_cancellation();
    work(first, std::min(items, first + grain));
  }
}

void copy_in_ranges(const Tensor& to, const Tensor& from, const ForRanges& for_ranges) {
  const RowWalk walk(to.shape(), {to.strides(), from.strides()});
  if (walk.rows() != 1) {
    return for_ranges(walk.rows(), walk.row_length(), [&](int64_t first, int64_t last) {
      copy_rows(walk, first, last, to.dtype(), to.mutable_data(), from.data());
    });
  }
  const auto size = static_cast<int64_t>(size_of(to.dtype()));
  for_ranges(walk.row_length(), 1, [&](int64_t first, int64_t last) {
    copy_elements(to.dtype(), last - first,
                  static_cast<char*>(to.mutable_data()) + first * walk.step(0) * size, walk.step(0),
                  static_cast<const char*>(from.data()) + first * walk.step(1) * size,
                  walk.step(1));
  });
}

}  // namespace infer
