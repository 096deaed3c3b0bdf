#include "core/lifetimes.h"

#include "core/checked.h"

namespace infer {

Lifetimes::Lifetimes(const Workload& work, std::span<const int> order)
    : first(work.buffers.size(), -1), last(work.buffers.size(), -1), live(order.size()) {
  const int count = static_cast<int>(order.size());
  for (int at = 0; at < count; ++at) {
    for (const int buffer : work.tasks[order[at]].buffers) {
      if (first[buffer] < 0) first[buffer] = at;
      last[buffer] = work.buffers[buffer].is_kept ? count : at;
    }
  }
  int64_t bytes = 0;
  for (int at = 0; at < count; ++at) {
    int64_t freed = 0;
    for (const int buffer : work.tasks[order[at]].buffers) {
      if (first[buffer] == at) bytes = checked_add(bytes, work.buffers[buffer].bytes);
      if (last[buffer] == at) freed += work.buffers[buffer].bytes;
    }
    live[at] = bytes;
    bytes -= freed;
  }
}

}  // namespace infer
