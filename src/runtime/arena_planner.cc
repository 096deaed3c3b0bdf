#include "runtime/arena_planner.h"

#include <algorithm>

#include "core/checked.h"

namespace infer {

size_t ArenaPlanner::take(size_t bytes) {
  const size_t room =
      checked_add(std::max<int64_t>(bytes, 1), kAlignment - 1) / kAlignment * kAlignment;
  // A gap that is too small wraps around, and so comes last.
  const auto best =
      std::ranges::min_element(gaps_, {}, [&](Gap gap) { return gap.end - gap.start - room; });
  size_t start = top_;
  if (best != gaps_.end() && best->end - best->start >= room) {
    start = std::exchange(best->start, best->start + room);
    if (best->start == best->end) gaps_.erase(best);
  } else {
    size_ = std::max(size_, top_ = checked_add(top_, room));
  }
  ends_.emplace(start, start + room);
  return start;
}

void ArenaPlanner::release(size_t offset) {
  Gap freed{offset, ends_.extract(offset).mapped()};
  auto first = std::ranges::lower_bound(gaps_, offset, {}, &Gap::start);
  auto last = first;
  if (last != gaps_.end() && last->start == freed.end) freed.end = last++->end;
  if (first != gaps_.begin() && std::prev(first)->end == freed.start) {
    freed.start = (--first)->start;
  }
  const auto place = gaps_.erase(first, last);
  if (freed.end == top_) {
    top_ = freed.start;
  } else {
    gaps_.insert(place, freed);
  }
}

}  // namespace infer
