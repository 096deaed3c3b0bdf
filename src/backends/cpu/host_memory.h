#pragma once

#include "backends/device.h"
#include "core/heap.h"

namespace infer::cpu {

/// On the CPU, a buffer is its own address.
template <class T = std::byte>
T* pointer(Address address) {
  return reinterpret_cast<T*>(static_cast<std::byte*>(address.buffer) + address.offset);
}

/// Divides a launch's scratch memory into arrays of floats, each on its own cache lines.
class Scratch {
 public:
  /// One array, or one for each worker.
  struct Part {
    float* in(const Frame& frame, int worker = 0) const {
      return pointer<float>(frame.scratch) + offset + worker * floats;
    }

    int64_t offset = 0;
    int64_t floats = 0;
  };

  Part add(int64_t floats, int workers = 1) {
    const Part part{total_, round_up(floats, Heap::kAlignment / sizeof(float))};
    total_ = checked_add(total_, checked_mul(part.floats, workers));
    return part;
  }
  size_t bytes() const { return checked_mul(total_, sizeof(float)); }

 private:
  int64_t total_ = 0;
};

}  // namespace infer::cpu
