#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/checked.h"

namespace infer::cpu {

/// Where part number `index` starts, when `items` are cut into `parts` even ones.
inline int64_t even_share(int64_t items, int64_t index, int64_t parts) {
  return items / parts * index + items % parts * index / parts;
}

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
    run(tasks, &work, [](const void* self, int64_t task, int worker, int64_t /*previous*/) {
      (*static_cast<const Work*>(self))(task, worker);
    });
  }

  /// Calls `work(first, last, worker)` on ranges that together cover `items`, each long enough to
  /// be worth a task. `cost` is roughly the elements that one item touches.
  template <class Work>
  void for_ranges(int64_t items, int64_t cost, const Work& work) const {
    const int64_t tasks = task_count(items, cost);
    for_each(tasks, [&work, items, tasks](int64_t task, int worker) {
      work(even_share(items, task, tasks), even_share(items, task + 1, tasks), worker);
    });
  }

  /// Calls `work(group, member, worker, is_new_group)`, for items in groups that share some
  /// preparation. A worker's items are mostly consecutive, so it seldom has to repeat it.
  template <class Work>
  void for_groups(int64_t groups, int64_t group_size, int64_t cost, const Work& work) const {
    const int64_t items = groups * group_size;
    const int64_t tasks = task_count(items, cost);
    const auto run_task = [&work, items, tasks, group_size](int64_t task, int worker,
                                                            int64_t previous) {
      int64_t prepared =
          previous < 0 ? -1 : (even_share(items, previous + 1, tasks) - 1) / group_size;
      const int64_t end = even_share(items, task + 1, tasks);
      for (int64_t item = even_share(items, task, tasks); item < end; ++item) {
        const int64_t group = item / group_size;
        work(group, item % group_size, worker, std::exchange(prepared, group) != group);
      }
    };
    run(tasks, &run_task, [](const void* self, int64_t task, int worker, int64_t previous) {
      (*static_cast<decltype(&run_task)>(self))(task, worker, previous);
    });
  }

  /// So many parts, if they are several, that each thread gets as many. Steps that divide their
  /// tensors so give each thread the same fraction, and it finds that in its own cache.
  int64_t shareable(int64_t parts, int64_t most) const {
    return parts > 1 ? std::min(round_up(parts, count_), most) : parts;
  }

  /// Whether this thread is running a task.
  static bool is_in_task();

  /// `previous` is the task that this worker did last, or -1.
  using Call = void (*)(const void* work, int64_t task, int worker, int64_t previous);

 private:
  int64_t task_count(int64_t items, int64_t cost) const {
    constexpr int64_t kElementsInTask = 8192;
    // Calling on a second thread takes as long as a few tasks do.
    const bool is_small = cost < 4 * kElementsInTask && items * cost < 4 * kElementsInTask;
    if (is_small) return std::min<int64_t>(items, 1);
    return shareable(ceil_div(items, ceil_div(kElementsInTask, std::max<int64_t>(cost, 1))), items);
  }

  void run(int64_t tasks, const void* work, Call call) const;

  int count_;
};

}  // namespace infer::cpu
