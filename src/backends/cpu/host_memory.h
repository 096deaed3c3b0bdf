#pragma once

#include "backends/device.h"

namespace infer::cpu {

/// On the CPU, a buffer is its own address.
template <class T = std::byte>
T* pointer(Address address) {
  return reinterpret_cast<T*>(static_cast<std::byte*>(address.buffer) + address.offset);
}

/// Memory of this thread's own for a cache-sized piece of a weight, until it next asks.
float* widening_buffer(int64_t floats);

/// Divides a launch's scratch memory into arrays of floats, each on its own cache lines.
class Scratch {
 public:
  class Part {
   public:
    float* in(const Frame& frame, int worker = 0) const {
      return (is_local_ ? local_floats() : pointer<float>(frame.scratch) + worker * floats_) +
             offset_;
    }

   private:
    friend Scratch;

    int64_t offset_ = 0;
    int64_t floats_ = 0;
    bool is_local_ = false;
  };

  /// An array that all workers see.
  Part add(int64_t floats) { return add_to_arena(floats, 1); }
  /// An array for each worker, which only that worker's tasks may use. As far as they fit, these
  /// lie in memory that belongs to the thread, so its cache lines never pass between cores.
  Part add(int64_t floats, int workers);

  size_t bytes() const { return checked_mul(arena_floats_, sizeof(float)); }

 private:
  static float* local_floats();
  Part add_to_arena(int64_t floats, int copies);

  int64_t arena_floats_ = 0;
  int64_t local_floats_ = 0;
};

}  // namespace infer::cpu
