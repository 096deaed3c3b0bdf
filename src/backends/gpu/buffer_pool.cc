#include "backends/gpu/buffer_pool.h"

#include <bit>

namespace infer::gpu {
namespace {

/// Sizes are rounded up by at most a sixteenth, so that those which differ little share buffers.
size_t size_class(size_t bytes) {
  constexpr size_t kSmallest = 256;
  const size_t grain = std::max(kSmallest, std::bit_floor(bytes) / 16);
  return std::max(kSmallest, (bytes + grain - 1) / grain * grain);
}

}  // namespace

void* BufferPool::take(size_t bytes) {
  const size_t size = size_class(bytes);
  void* buffer = nullptr;
  if (const auto idle = idle_.lower_bound({size, nullptr});
      idle != idle_.end() && idle->first == size) {
    buffer = idle_.extract(idle).value().second;
    idle_bytes_ -= size;
  } else if (buffer = driver_.allocate(size); !buffer) {
    trim();
    buffer = driver_.allocate(size);
  }
  if (!buffer) {
    throw Error(cat("out of memory: ", driver_.traits().description, " has no room for ", bytes,
                    " bytes, with ", used_bytes_, " in use"),
                Error::Kind::OutOfMemory);
  }
  used_bytes_ += size;
  return buffer;
}

void BufferPool::give_back(void* buffer, size_t bytes) noexcept {
  constexpr size_t kAlwaysKept = size_t{256} << 20;
  const size_t size = size_class(bytes);
  idle_.emplace(size, buffer);
  used_bytes_ -= size;
  idle_bytes_ += size;
  if (idle_bytes_ > std::max(used_bytes_, kAlwaysKept)) trim();
}

void BufferPool::trim() noexcept {
  for (const auto& [size, buffer] : idle_) driver_.release(buffer);
  idle_.clear();
  idle_bytes_ = 0;
}

}  // namespace infer::gpu
