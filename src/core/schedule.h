#pragma once

#include <cstdint>
#include <span>
#include <vector>

// Orders work for the least memory, and says when each buffer can go. It sees only numbered tasks
// and buffers, so it serves any device.
namespace infer {

/// A buffer is written by one task at most. One that no task writes exists from the start.
struct Task {
  std::vector<int> reads;
  std::vector<int> writes;
  int stage = 0;  ///< No task runs before one of an earlier stage.
};

struct BufferCost {
  std::int64_t bytes = 0;
  bool is_kept = false;  ///< Whether it must last to the end.
};

struct Workload {
  std::vector<Task> tasks;  ///< In an order in which they can run.
  std::vector<BufferCost> buffers;
};

/// For each position in `order`, the buffers that no later task needs.
std::vector<std::vector<int>> flush_lists(const Workload& work, std::span<const int> order);

/// The most bytes that are live at once.
std::int64_t peak_bytes(const Workload& work, std::span<const int> order);

/// An order of the tasks with a low peak, never above that of the given order.
std::vector<int> least_memory_order(const Workload& work);

}  // namespace infer
