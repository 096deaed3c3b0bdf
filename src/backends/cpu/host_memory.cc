#include "backends/cpu/host_memory.h"

#include <hwy/aligned_allocator.h>
#include <sys/mman.h>

#include <cstdlib>

#include "core/heap.h"

namespace infer::cpu {
namespace {

constexpr int64_t kLineFloats = Heap::kAlignment / sizeof(float);
constexpr size_t kHugePage = size_t{2} << 20;
/// What a small model needs lies before the huge pages, and so never brings one in.
constexpr size_t kSmallBytes = size_t{128} << 10;
/// For each thread. Pages that are never touched take no memory.
constexpr size_t kLocalBytes = kSmallBytes + 2 * kHugePage;

}  // namespace

float* widening_buffer(int64_t floats) {
  thread_local hwy::AlignedVector<float> buffer;
  if (std::ssize(buffer) < floats) buffer.resize(floats);
  return buffer.data();
}

float* Scratch::local_floats() {
  using Block = std::unique_ptr<float, decltype(&std::free)>;
  thread_local const Block block = [] {
    void* const memory = std::aligned_alloc(kHugePage, 3 * kHugePage);
    if (!memory) throw std::bad_alloc();
    madvise(static_cast<std::byte*>(memory) + kHugePage, 2 * kHugePage, MADV_HUGEPAGE);
    return Block(static_cast<float*>(memory), &std::free);
  }();
  return block.get() + (kHugePage - kSmallBytes) / sizeof(float);
}

Scratch::Part Scratch::add(int64_t floats, int workers) {
  if (floats > static_cast<int64_t>(kLocalBytes / sizeof(float)) - local_floats_) {
    return add_to_arena(floats, workers);
  }
  Part part;
  part.offset_ = std::exchange(local_floats_, local_floats_ + round_up(floats, kLineFloats));
  part.is_local_ = true;
  return part;
}

Scratch::Part Scratch::add_to_arena(int64_t floats, int copies) {
  Part part;
  part.offset_ = arena_floats_;
  part.floats_ = round_up(floats, kLineFloats);
  arena_floats_ = checked_add(arena_floats_, checked_mul(part.floats_, copies));
  return part;
}

}  // namespace infer::cpu
