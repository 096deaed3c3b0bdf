#include "core/schedule.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>

#include "core/checked.h"
#include "core/order.h"

namespace infer {
namespace {

using Order = std::vector<int>;

std::vector<int> distinct(std::vector<int> numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
  return numbers;
}

/// Who writes and reads each buffer. Buffers that exist from the start constrain nothing.
struct Links {
  explicit Links(const Workload& work)
      : writer(work.buffers.size(), -1), readers(work.buffers.size()) {
    for (int task = 0; task < std::ssize(work.tasks); ++task) {
      std::vector<int>& own = reads.emplace_back(distinct(work.tasks[task].reads));
      std::erase_if(own, [&](int buffer) { return writer[buffer] < 0; });
      for (const int buffer : own) readers[buffer].push_back(task);
      int64_t& bytes = written.emplace_back();
      for (const int buffer : work.tasks[task].writes) {
        writer[buffer] = task;
        bytes = checked_add(bytes, work.buffers[buffer].bytes);
      }
    }
  }

  std::vector<int> writer;
  std::vector<std::vector<int>> readers;
  std::vector<std::vector<int>> reads;
  std::vector<int64_t> written;
};

/// Sethi and Ullman's rule, which is optimal on trees: of a task's operands, first compute the one
/// that needs the most room beyond what it leaves behind.
Order hungriest_first(const Workload& work, const Links& links) {
  const size_t count = work.tasks.size();
  std::vector<int64_t> room(count);
  std::vector<std::vector<int>> operands(count);
  Order roots;
  for (int task = 0; task < std::ssize(work.tasks); ++task) {
    for (const int buffer : links.reads[task]) operands[task].push_back(links.writer[buffer]);
    std::ranges::stable_sort(operands[task], {}, [&](int t) { return links.written[t] - room[t]; });
    int64_t held = 0;
    for (const int operand : operands[task]) {
      room[task] = std::max(room[task], checked_add(held, room[operand]));
      held += links.written[operand];
    }
    room[task] = std::max(room[task], checked_add(held, links.written[task]));
    const auto is_read = [&](int buffer) { return !links.readers[buffer].empty(); };
    if (std::ranges::none_of(work.tasks[task].writes, is_read)) roots.push_back(task);
  }
  const auto needs = [&](int task, std::vector<int>& needed) {
    needed.insert(needed.end(), operands[task].begin(), operands[task].end());
  };
  Order order = dependency_order(roots, needs, [](int task) { return cat(task); });
  std::ranges::stable_sort(order, {}, [&](int task) { return work.tasks[task].stage; });
  return order;
}

/// Follows `base`, but runs at once any task that frees at least as much as it writes.
Order with_early_frees(const Workload& work, const Links& links, const Order& base) {
  const size_t count = base.size();
  std::vector<int> position(count);
  std::vector<size_t> missing(count);
  std::vector<int64_t> growth = links.written;
  std::vector<size_t> unread(work.buffers.size());
  std::vector<bool> is_done(count);
  std::set<std::tuple<int, bool, int>> ready;
  const auto key = [&](int task) {
    return std::tuple(work.tasks[task].stage, growth[task] > 0, position[task]);
  };
  const auto credit_last_reader = [&](int buffer) {
    if (unread[buffer] != 1 || work.buffers[buffer].is_kept) return;
    const int task =
        *std::ranges::find_if(links.readers[buffer], [&](int t) { return !is_done[t]; });
    const bool was_ready = ready.erase(key(task)) > 0;
    growth[task] -= work.buffers[buffer].bytes;
    if (was_ready) ready.insert(key(task));
  };

  for (int at = 0; at < std::ssize(base); ++at) position[base[at]] = at;
  for (const int task : base) {
    missing[task] = links.reads[task].size();
    if (missing[task] == 0) ready.insert(key(task));
  }
  Order order;
  while (!ready.empty()) {
    const int task = order.emplace_back(base[std::get<2>(ready.extract(ready.begin()).value())]);
    is_done[task] = true;
    for (const int buffer : links.reads[task]) {
      --unread[buffer];
      credit_last_reader(buffer);
    }
    for (const int buffer : work.tasks[task].writes) {
      unread[buffer] = links.readers[buffer].size();
      credit_last_reader(buffer);
      for (const int reader : links.readers[buffer]) {
        if (--missing[reader] == 0) ready.insert(key(reader));
      }
    }
  }
  return order;
}

}  // namespace

std::vector<std::vector<int>> flush_lists(const Workload& work, std::span<const int> order) {
  std::vector<int> last_use(work.buffers.size(), -1);
  for (int at = 0; at < std::ssize(order); ++at) {
    for (const int buffer : work.tasks[order[at]].writes) last_use[buffer] = at;
    for (const int buffer : work.tasks[order[at]].reads) {
      if (last_use[buffer] >= 0) last_use[buffer] = at;
    }
  }
  std::vector<std::vector<int>> lists(order.size());
  for (int buffer = 0; buffer < std::ssize(last_use); ++buffer) {
    if (last_use[buffer] >= 0 && !work.buffers[buffer].is_kept) {
      lists[last_use[buffer]].push_back(buffer);
    }
  }
  return lists;
}

int64_t peak_bytes(const Workload& work, std::span<const int> order) {
  const auto flushes = flush_lists(work, order);
  int64_t live = 0;
  int64_t peak = 0;
  for (size_t at = 0; at < order.size(); ++at) {
    for (const int buffer : work.tasks[order[at]].writes) {
      live = checked_add(live, work.buffers[buffer].bytes);
    }
    peak = std::max(peak, live);
    for (const int buffer : flushes[at]) live -= work.buffers[buffer].bytes;
  }
  return peak;
}

std::vector<int> least_memory_order(const Workload& work) {
  const Links links(work);
  Order given(work.tasks.size());
  std::iota(given.begin(), given.end(), 0);
  const Order by_hunger = hungriest_first(work, links);
  const std::array candidates{given, with_early_frees(work, links, given), by_hunger,
                              with_early_frees(work, links, by_hunger)};
  return *std::ranges::min_element(candidates, {},
                                   [&](const Order& order) { return peak_bytes(work, order); });
}

}  // namespace infer
