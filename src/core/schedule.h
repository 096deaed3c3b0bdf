#pragma once

#include <cstdint>
#include <span>
#include <vector>

// Orders work for the least memory, and says when each buffer can go. It sees only numbered tasks
// and buffers, so it serves any device.
namespace infer {

struct Task {
  /// What it reads or writes, each once. A buffer is live from the first task that lists it to the
  /// last.
  std::vector<int> buffers;
  /// The tasks that must run first, whether for their results or for any other reason.
  std::vector<int> after;
  int stage = 0;  ///< No task runs before one of an earlier stage.
  int rank = 0;   ///< Its place in the order that the author had in mind.
};

struct BufferCost {
  std::int64_t bytes = 0;
  bool is_kept = false;  ///< Whether it must last to the end.
};

struct Workload {
  std::vector<Task> tasks;  ///< In an order in which they can run.
  std::vector<BufferCost> buffers;
};

/// Up to this many tasks, `least_memory_order` finds the best order there is.
constexpr int kTasksOrderedExactly = 16;

/// For each position in `order`, the buffers that no later task needs.
std::vector<std::vector<int>> flush_lists(const Workload& work, std::span<const int> order);

/// The most bytes that are live at once.
std::int64_t peak_bytes(const Workload& work, std::span<const int> order);

/// An order of the tasks with a low peak, never above that of the given order, nor of that by rank.
std::vector<int> least_memory_order(const Workload& work);

/// The order that always runs next, of the tasks that can run, the one with the lowest rank.
std::vector<int> order_by_rank(const Workload& work);

}  // namespace infer
