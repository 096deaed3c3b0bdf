#pragma once

#include <set>

#include "backends/gpu/driver.h"

namespace infer::gpu {

/// Keeps freed buffers for reuse, since drivers allocate slowly. The queue keeps its order, so a
/// buffer can be handed out again while earlier commands still use it. Calls that repeat get the
/// same buffers, and so their recordings still fit.
class BufferPool {
 public:
  explicit BufferPool(Driver& driver) : driver_(driver) {}
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool() { trim(); }

  void* take(size_t bytes);
  void give_back(void* buffer, size_t bytes) noexcept;
  void trim() noexcept;
  size_t reserved_bytes() const { return used_bytes_ + idle_bytes_; }

 private:
  Driver& driver_;
  std::set<std::pair<size_t, void*>> idle_;  // Each after its size.
  size_t used_bytes_ = 0;
  size_t idle_bytes_ = 0;
};

}  // namespace infer::gpu
