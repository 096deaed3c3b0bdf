#include "core/schedule.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

#include "core/checked.h"
#include "core/exact_order.h"
#include "core/lifetimes.h"
#include "core/order.h"

namespace infer {
namespace {

using Order = std::vector<int>;

/// The tasks that can run next, by their stage and then by a key that may change.
template <class Key>
class ReadyTasks {
 public:
  ReadyTasks(const Workload& work, Key key)
      : work_(work), key_(key), followers_(work.tasks.size()) {
    for (int task = 0; task < std::ssize(work.tasks); ++task) {
      for (const int earlier : work.tasks[task].after) followers_[earlier].push_back(task);
      if (missing_.emplace_back(work.tasks[task].after.size()) == 0) ready_.insert(entry(task));
    }
  }

  bool empty() const { return ready_.empty(); }

  /// Takes the first, and readies the tasks that waited only for it.
  int pop() {
    const int task = std::get<2>(ready_.extract(ready_.begin()).value());
    for (const int follower : followers_[task]) {
      if (--missing_[follower] == 0) ready_.insert(entry(follower));
    }
    return task;
  }

  /// Calls `change`, which alters the task's key.
  template <class Change>
  void update(int task, const Change& change) {
    const bool was_ready = ready_.erase(entry(task)) > 0;
    change();
    if (was_ready) ready_.insert(entry(task));
  }

 private:
  using Entry = std::tuple<int, std::invoke_result_t<Key, int>, int>;

  Entry entry(int task) const { return {work_.tasks[task].stage, key_(task), task}; }

  const Workload& work_;
  Key key_;
  std::vector<std::vector<int>> followers_;
  std::vector<size_t> missing_;
  std::set<Entry> ready_;
};

/// Sethi and Ullman's rule, which is optimal on trees: of a task's operands, first compute the one
/// that needs the most room beyond what it leaves behind.
Order hungriest_first(const Workload& work, const Order& given) {
  const Lifetimes lives(work, given);
  // These only rank tasks, and count a shared operand once for each use, so they can be vast.
  std::vector<double> written(given.size());
  std::vector<double> room(given.size());
  std::vector<std::vector<int>> operands;
  std::vector<bool> is_needed(given.size());
  for (const int task : given) {
    for (const int buffer : work.tasks[task].buffers) {
      if (lives.first[buffer] == task) written[task] += double(work.buffers[buffer].bytes);
    }
    std::vector<int>& own = operands.emplace_back(work.tasks[task].after);
    std::ranges::stable_sort(own, {}, [&](int t) { return written[t] - room[t]; });
    double held = 0;
    for (const int operand : own) {
      room[task] = std::max(room[task], held + room[operand]);
      held += written[operand];
      is_needed[operand] = true;
    }
    room[task] = std::max(room[task], held + written[task]);
  }
  Order roots = given;
  std::erase_if(roots, [&](int task) { return is_needed[task]; });
  const auto needs = [&](int task, std::vector<int>& needed) {
    needed.insert(needed.end(), operands[task].begin(), operands[task].end());
  };
  Order order = dependency_order(roots, needs, [](int task) { return cat(task); });
  std::ranges::stable_sort(order, {}, [&](int task) { return work.tasks[task].stage; });
  return order;
}

/// Follows `base`, but runs at once any task that frees at least as much as it takes.
Order with_early_frees(const Workload& work, const Order& base) {
  std::vector<int> position(base.size());
  std::vector<int64_t> growth(base.size());
  std::vector<std::vector<int>> users(work.buffers.size());
  for (int at = 0; at < std::ssize(base); ++at) {
    position[base[at]] = at;
    for (const int buffer : work.tasks[base[at]].buffers) {
      users[buffer].push_back(base[at]);
      growth[base[at]] = checked_add(growth[base[at]], work.buffers[buffer].bytes);
    }
  }
  ReadyTasks ready(work, [&](int task) { return std::pair(growth[task] > 0, position[task]); });
  std::vector<bool> is_done(base.size());
  std::vector<size_t> uses(work.buffers.size());
  const auto credit_remaining_users = [&](int buffer) {
    for (const int task : users[buffer]) {
      if (!is_done[task]) ready.update(task, [&] { growth[task] -= work.buffers[buffer].bytes; });
    }
  };
  const auto credit_last_user = [&](int buffer) {
    if (uses[buffer] + 1 == users[buffer].size() && !work.buffers[buffer].is_kept) {
      credit_remaining_users(buffer);
    }
  };
  for (int buffer = 0; buffer < std::ssize(users); ++buffer) credit_last_user(buffer);
  Order order;
  while (!ready.empty()) {
    const int task = order.emplace_back(ready.pop());
    is_done[task] = true;
    for (const int buffer : work.tasks[task].buffers) {
      if (++uses[buffer] == 1) credit_remaining_users(buffer);
      credit_last_user(buffer);
    }
  }
  return order;
}

}  // namespace

std::vector<std::vector<int>> flush_lists(const Workload& work, std::span<const int> order) {
  const Lifetimes lives(work, order);
  std::vector<std::vector<int>> lists(order.size());
  for (int buffer = 0; buffer < std::ssize(work.buffers); ++buffer) {
    const int last = lives.last[buffer];
    if (last >= 0 && last < std::ssize(order)) lists[last].push_back(buffer);
  }
  return lists;
}

int64_t peak_bytes(const Workload& work, std::span<const int> order) {
  return order.empty() ? 0 : std::ranges::max(Lifetimes(work, order).live);
}

std::vector<int> least_memory_order(const Workload& work) {
  Order given(work.tasks.size());
  std::iota(given.begin(), given.end(), 0);
  const Order by_hunger = hungriest_first(work, given);
  const std::array candidates{given, with_early_frees(work, given), by_hunger,
                              with_early_frees(work, by_hunger), order_by_rank(work)};
  Order best = *std::ranges::min_element(
      candidates, {}, [&](const Order& order) { return peak_bytes(work, order); });
  // Each round lowers one peak, and takes time in proportion to the whole workload.
  constexpr int kMostRounds = 8;
  for (int round = 0; round < kMostRounds; ++round) {
    if (!reorder_around_peak(work, best)) break;
  }
  return best;
}

std::vector<int> order_by_rank(const Workload& work) {
  Order order;
  for (ReadyTasks ready(work, [&](int task) { return work.tasks[task].rank; }); !ready.empty();) {
    order.push_back(ready.pop());
  }
  return order;
}

}  // namespace infer
