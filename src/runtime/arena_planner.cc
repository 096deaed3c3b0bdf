#include "runtime/arena_planner.h"

#include <algorithm>

#include "core/checked.h"

namespace infer {

size_t ArenaPlanner::take(size_t bytes) {
  const auto room = static_cast<size_t>(checked_add(std::max<int64_t>(bytes, 1), kAlignment - 1)) /
                    kAlignment * kAlignment;
  auto before = live_.end();
  size_t start = live_.empty() ? 0 : live_.back().end;
  size_t best_gap = SIZE_MAX;
  size_t gap_start = 0;
  for (auto block = live_.begin(); block != live_.end(); gap_start = block++->end) {
    const size_t gap = block->start - gap_start;
    if (gap < room || gap >= best_gap) continue;
    best_gap = gap;
    before = block;
    start = gap_start;
  }
  size_ = std::max(size_, live_.insert(before, {start, size_t(checked_add(start, room))})->end);
  return start;
}

void ArenaPlanner::release(size_t offset) {
  live_.erase(std::ranges::lower_bound(live_, offset, {}, &Block::start));
}

}  // namespace infer
