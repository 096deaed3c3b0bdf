#pragma once

#include "core/schedule.h"

namespace infer {

/// When each buffer is live, if the tasks run in some order.
struct Lifetimes {
  Lifetimes(const Workload& work, std::span<const int> order);

  /// For each buffer, the position of its first task, or -1 if it has none.
  std::vector<int> first;
  /// The position of its last task, or the length of the order if it is kept.
  std::vector<int> last;
  /// The bytes that are live during the task at each position.
  std::vector<std::int64_t> live;
};

}  // namespace infer
