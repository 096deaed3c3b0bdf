#include "core/exact_order.h"

#include <algorithm>
#include <map>

#include "core/checked.h"
#include "core/lifetimes.h"

namespace infer {
namespace {

/// Some of the tasks of a window, a bit for each.
using TaskSet = unsigned;

/// A search through the orders of a few neighbouring tasks. What is live depends on which tasks
/// have run and not on their order, so each set of tasks is explored once.
class WindowSearch {
 public:
  WindowSearch(const Workload& work, const Lifetimes& lives, std::span<const int> window, int start)
      : members_(window.size()), is_dead_end_(size_t{1} << window.size()) {
    const int end = start + static_cast<int>(window.size());
    std::map<int, TaskSet> users;
    for (size_t index = 0; index < window.size(); ++index) {
      const Task& task = work.tasks[window[index]];
      for (size_t earlier = 0; earlier < index; ++earlier) {
        if (work.tasks[window[earlier]].stage < task.stage ||
            std::ranges::count(task.after, window[earlier]) > 0) {
          members_[index].after |= 1U << earlier;
        }
      }
      for (const int buffer : task.buffers) users[buffer] |= 1U << index;
    }
    live_before_ = lives.live[start];
    for (const auto& [buffer, tasks] : users) {
      const int64_t bytes = work.buffers[buffer].bytes;
      if (lives.first[buffer] == start) live_before_ -= bytes;
      for (size_t index = 0; index < window.size(); ++index) {
        if ((tasks >> index & 1) == 0) continue;
        Share& share = members_[index].shares[tasks];
        if (lives.first[buffer] >= start) share.taken = checked_add(share.taken, bytes);
        if (lives.last[buffer] < end) share.freed = checked_add(share.freed, bytes);
      }
    }
  }

  /// The window's positions in their best order, or nothing if none has a peak below `bound`.
  std::vector<int> best_below(int64_t bound) {
    std::vector<int> best;
    // A dead end stays one under a lower bound, so later rounds repeat next to no work.
    for (bound_ = bound; complete(0, live_before_); path_.clear()) {
      bound_ = std::ranges::max(path_, {}, &Move::peak).peak;
      best.clear();
      for (const Move& move : path_) best.push_back(move.member);
    }
    return best;
  }

 private:
  /// Bytes that the first of some tasks takes, and bytes that the last of them frees.
  struct Share {
    int64_t taken = 0;
    int64_t freed = 0;
  };
  struct Member {
    TaskSet after = 0;
    std::map<TaskSet, Share> shares;
  };
  struct Move {
    int member;
    int64_t peak;
  };

  /// Extends `path_` to all the tasks, if that can be done below the bound.
  bool complete(TaskSet done, int64_t live) {
    if (path_.size() == members_.size()) return true;
    if (is_dead_end_[done]) return false;
    for (int member = 0; member < std::ssize(members_); ++member) {
      const TaskSet next = done | 1U << member;
      if (next == done || (members_[member].after & ~done) != 0) continue;
      int64_t peak = live;
      int64_t freed = 0;
      for (const auto& [users, share] : members_[member].shares) {
        if ((users & done) == 0) peak = checked_add(peak, share.taken);
        if ((users & ~next) == 0) freed += share.freed;
      }
      if (peak >= bound_) continue;
      path_.push_back({member, peak});
      if (complete(next, peak - freed)) return true;
      path_.pop_back();
      // To run a task that leaves no more behind than it found can only help the others.
      if (peak - freed <= live) break;
    }
    is_dead_end_[done] = true;
    return false;
  }

  std::vector<Member> members_;
  int64_t live_before_;
  int64_t bound_ = 0;
  std::vector<bool> is_dead_end_;
  std::vector<Move> path_;
};

}  // namespace

bool reorder_around_peak(const Workload& work, std::span<int> order) {
  if (order.empty()) return false;
  const Lifetimes lives(work, order);
  const auto peak = std::ranges::max_element(lives.live);
  const int size = std::min(kTasksOrderedExactly, static_cast<int>(order.size()));
  const int start = std::clamp(static_cast<int>(peak - lives.live.begin()) - size / 2, 0,
                               static_cast<int>(order.size()) - size);
  const std::vector<int> window(order.begin() + start, order.begin() + start + size);
  const std::vector<int> best = WindowSearch(work, lives, window, start).best_below(*peak);
  std::ranges::transform(best, order.begin() + start, [&](int member) { return window[member]; });
  return !best.empty();
}

}  // namespace infer
