#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/checked.h"
#include "core/limits.h"

namespace infer::cpu {

/// A share of the one thread pool of the process.
///
/// Tasks run with denormals flushed to zero, which would otherwise be many times slower; the
/// caller's floating-point mode is put back. Runs that overlap divide the cores among them.
class Threads {
 public:
  explicit Threads(int count) : count_(count) {}

  int count() const { return count_; }

  /// Calls `work(task, worker)` for every task. Each worker, numbered below `count()`, starts on
  /// its own run of consecutive tasks, so that it tends to find its earlier results in its cache.
  template <class Work>
  void for_each(int64_t tasks, const Work& work) const {
    run(tasks, &work, [](const void* self, int64_t task, int worker) {
      (*static_cast<const Work*>(self))(task, worker);
    });
  }

  /// Calls `work(first, last, worker)` on ranges that together cover `items`, each long enough to
  /// be worth a task. `cost` is roughly the elements that one item touches.
  template <class Work>
  void for_ranges(int64_t items, int64_t cost, const Work& work) const {
    constexpr int64_t kElementsInTask = 8192;
    const int64_t fewest = ceil_div(kElementsInTask, std::max<int64_t>(cost, 1));
    // Calling on a second thread takes as long as a few tasks do.
    const bool is_small = cost < 4 * kElementsInTask && items * cost < 4 * kElementsInTask;
    const int64_t grain = is_small ? std::max<int64_t>(items, 1) : fewest;
    for_each(ceil_div(items, grain), [&](int64_t task, int worker) {
      work(task * grain, std::min(items, (task + 1) * grain), worker);
    });
  }

  /// Calls `work(group, member, worker, is_new_group)`, for tasks in groups that
  /// share some preparation. A worker's tasks are mostly consecutive, so it seldom has to repeat
  /// it.
  template <class Work>
  void for_groups(int64_t groups, int64_t group_size, int64_t cost, const Work& work) const {
    std::array<int64_t, limits::kThreads> prepared;
    std::fill_n(prepared.begin(), count_, -1);
    for_ranges(groups * group_size, cost, [&](int64_t first, int64_t last, int worker) {
      for (int64_t task = first; task < last; ++task) {
        const bool is_new = prepared[worker] != task / group_size;
        if (is_new) prepared[worker] = task / group_size;
        work(task / group_size, task % group_size, worker, is_new);
      }
    });
  }

  /// Whether this thread is running a task.
  static bool is_in_task();

 private:
  void run(int64_t tasks, const void* work, void (*call)(const void*, int64_t, int)) const;

  int count_;
};

}  // namespace infer::cpu
