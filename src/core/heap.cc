#include "core/heap.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "core/checked.h"
#include "core/machine.h"

namespace infer {
namespace {

constexpr std::align_val_t kAligned{Heap::kAlignment};
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kRegionBytes = size_t{256} << 20;

/// malloc hands freed pages back to the system, so outputs would fault them in on every run. It
/// serves small blocks only while a huge page would be much of the model's memory.
bool is_for_pool([[maybe_unused]] size_t bytes, [[maybe_unused]] size_t in_use) {
#if defined(__SANITIZE_ADDRESS__)
  return false;  // The pool would hide overruns and stale pointers.
#else
  return bytes >= (in_use < kHugePage ? size_t{128} << 10 : size_t{4} << 10);
#endif
}

template <class... Parts>
[[noreturn]] void out_of_memory(const Parts&... parts) {
  throw Error(cat(parts...), Error::Kind::OutOfMemory);
}

std::byte* align_up(std::byte* address, size_t alignment) {
  return address + (-reinterpret_cast<std::uintptr_t>(address) & (alignment - 1));
}

}  // namespace

std::shared_ptr<Heap> Heap::create(size_t limit) {
  constexpr size_t kLargest = size_t{1} << 60;  // Keeps sums of sizes from wrapping.
  return std::shared_ptr<Heap>(new Heap(limit ? std::min(limit, kLargest) : usable_memory()));
}

Heap::~Heap() {
  for (const auto& [start, bytes] : regions_) munmap(start, bytes);
}

std::shared_ptr<void> Heap::allocate(size_t bytes) {
  charge(bytes);
  const auto rounded = static_cast<size_t>(round_up(std::max<int64_t>(bytes, 1), kAlignment));
  const bool pooled = is_for_pool(rounded, in_use_);
  void* const block = pooled ? take(rounded) : operator new(bytes, kAligned, std::nothrow);
  if (!block) {
    in_use_ -= bytes;
    out_of_memory("the system has no room for ", bytes, " more bytes");
  }
  return {block, [heap = shared_from_this(), bytes, rounded, pooled](void* freed) {
            pooled ? heap->give_back(static_cast<std::byte*>(freed), rounded)
                   : operator delete(freed, kAligned);
            heap->in_use_ -= bytes;
          }};
}

void Heap::charge(size_t bytes) {
  size_t used = in_use_;
  do {
    if (bytes > limit_ - used) {
      out_of_memory("out of memory: ", bytes, " bytes are needed, with ", used,
                    " in use and a limit of ", limit_);
    }
  } while (!in_use_.compare_exchange_weak(used, used + bytes));
}

std::byte* Heap::take(size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (free_by_size_.lower_bound({bytes, nullptr}) == free_by_size_.end()) add_region(bytes);
  const auto best_fit = free_by_size_.lower_bound({bytes, nullptr});
  if (best_fit == free_by_size_.end()) return nullptr;
  std::byte* const block = best_fit->second;
  const Span span = remove_free(block);
  if (span.bytes > bytes) add_free(block + bytes, {span.bytes - bytes, span.region});
  return block;
}

void Heap::give_back(std::byte* block, size_t bytes) {
  const std::scoped_lock lock(mutex_);
  Span span{bytes, std::prev(regions_.upper_bound(block))->first};
  const auto after = free_by_address_.find(block + bytes);
  if (after != free_by_address_.end() && after->second.region == span.region) {
    span.bytes += remove_free(after->first).bytes;
  }
  if (const auto next = free_by_address_.lower_bound(block); next != free_by_address_.begin()) {
    const auto [start, before] = *std::prev(next);
    if (start + before.bytes == block && before.region == span.region) {
      span.bytes += remove_free(start).bytes;
      block = start;
    }
  }
  add_free(block, span);
}

void Heap::trim() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [start, span] : free_by_address_) {
    // Only whole huge pages: releasing part of one would split it.
    std::byte* const first = align_up(start, kHugePage);
    std::byte* const last = align_up(start + span.bytes + 1, kHugePage) - kHugePage;
    if (first < last) madvise(first, last - first, MADV_DONTNEED);
  }
}

void Heap::add_region(size_t bytes) {
  const size_t size = std::max<size_t>(kRegionBytes, round_up(bytes, kHugePage) + kHugePage);
  void* const mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) return;
  madvise(mapped, size, MADV_HUGEPAGE);
  auto* const region = static_cast<std::byte*>(mapped);
  regions_.emplace(region, size);
  std::byte* const start = align_up(region, kHugePage);
  add_free(start, {static_cast<size_t>(region + size - start), region});
}

void Heap::add_free(std::byte* start, Span span) {
  free_by_address_.emplace(start, span);
  free_by_size_.emplace(span.bytes, start);
}

Heap::Span Heap::remove_free(std::byte* start) {
  const Span span = free_by_address_.extract(start).mapped();
  free_by_size_.erase({span.bytes, start});
  return span;
}

}  // namespace infer
