#include "core/gaps.h"

namespace infer {

std::optional<int64_t> Gaps::take(int64_t bytes) {
  const auto best = by_size_.lower_bound({bytes, 0});
  if (best == by_size_.end()) return std::nullopt;
  const int64_t start = best->second;
  add(start + bytes, remove(start));
  return start;
}

void Gaps::give(int64_t start, int64_t end) {
  if (ends_.contains(end)) end = remove(end);
  const auto next = ends_.lower_bound(start);
  if (next != ends_.begin() && std::prev(next)->second == start) {
    start = std::prev(next)->first;
    remove(start);
  }
  add(start, end);
}

void Gaps::add(int64_t start, int64_t end) {
  if (start == end) return;
  // If the second of these throws, the gap can still be joined to others, but not taken.
  ends_.emplace(start, end);
  by_size_.emplace(end - start, start);
}

int64_t Gaps::remove(int64_t start) {
  const int64_t end = ends_.extract(start).mapped();
  by_size_.erase({end - start, start});
  return end;
}

}  // namespace infer
