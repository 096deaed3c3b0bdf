#include "core/heap.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <new>

#include "core/checked.h"
#include "core/machine.h"
#include "core/poison.h"

namespace infer {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kRegionBytes = size_t{256} << 20;
/// The system is asked what it has left each time that a heap grows by this much.
constexpr size_t kGrowthBetweenChecks = size_t{64} << 20;

/// malloc hands freed pages back to the system, so outputs would fault them in on every run. It
/// serves small blocks only while a huge page would be much of the model's memory.
bool is_for_pool(size_t bytes, size_t in_use) {
  if (kIsSanitized) return false;  // The pool would hide overruns and stale pointers.
  return bytes >= (in_use < kHugePage ? size_t{128} << 10 : size_t{4} << 10);
}

template <class... Parts>
[[noreturn]] void out_of_memory(const Parts&... parts) {
  throw Error(cat(parts...), Error::Kind::OutOfMemory);
}

int64_t address_of(const void* pointer) { return std::bit_cast<int64_t>(pointer); }
std::byte* pointer_to(int64_t address) { return std::bit_cast<std::byte*>(address); }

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
  void* const block = pooled ? take(rounded) : operator new(bytes + kAlignment, std::nothrow);
  if (!block) {
    in_use_ -= bytes;
    out_of_memory("the system has no room for ", bytes, " more bytes");
  }
  // malloc's own alignment bypasses its caches, and takes several times as long.
  std::byte* const aligned = pointer_to(round_up(address_of(block), kAlignment));
  poison(block, bytes + kAlignment);
  unpoison(aligned, bytes);
  return {aligned, [heap = shared_from_this(), block, bytes, rounded, pooled](void* /*aligned*/) {
            pooled ? heap->give_back(static_cast<std::byte*>(block), rounded)
                   : operator delete(block);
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
    if (used + bytes > granted_ + kGrowthBetweenChecks) require_of_system(used + bytes);
  } while (!in_use_.compare_exchange_weak(used, used + bytes));
}

void Heap::refund(size_t bytes) { in_use_ -= bytes; }

/// Linux promises memory that it lacks, and kills the process that touches it.
void Heap::require_of_system(size_t total) {
  // Pages that were granted but never touched are still among those that the system calls
  // available.
  const size_t room = std::min<size_t>(granted_, resident_memory()) + available_memory();
  if (total > room) {
    out_of_memory("out of memory: the model needs ", total, " bytes, and the system has room for ",
                  room);
  }
  granted_ = total;
}

std::byte* Heap::take(size_t bytes) try {
  const std::scoped_lock lock(mutex_);
  if (const auto start = free_.take(bytes)) return pointer_to(*start);
  add_region(bytes);
  return pointer_to(free_.take(bytes).value_or(0));
} catch (const std::bad_alloc&) {
  return nullptr;
}

void Heap::give_back(std::byte* block, size_t bytes) try {
  const std::scoped_lock lock(mutex_);
  free_.give(address_of(block), address_of(block + bytes));
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
  // With no memory to note the gap in, the block stays idle until the heap goes.
}

void Heap::trim() {
  granted_ = std::min<size_t>(granted_, in_use_);
  const std::scoped_lock lock(mutex_);
  for (const auto [start, end] : free_.ends()) {
    // Only whole huge pages: releasing part of one would split it.
    const int64_t first = round_up(start, kHugePage);
    const int64_t last = end / kHugePage * kHugePage;
    if (first < last) madvise(pointer_to(first), last - first, MADV_DONTNEED);
  }
}

void Heap::add_region(size_t bytes) {
  const size_t size = std::max<size_t>(kRegionBytes, round_up(bytes, kHugePage) + kHugePage);
  // Noting the region may fail, so that is made ready first.
  auto entry = decltype(regions_){{nullptr, size}}.extract(nullptr);
  void* const mapped = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapped == MAP_FAILED) return;
  madvise(mapped, size, MADV_HUGEPAGE);
  auto* const region = static_cast<std::byte*>(mapped);
  entry.key() = region;
  regions_.insert(std::move(entry));
  // Regions that happen to be neighbours may share a block, since they are unmapped together.
  free_.give(round_up(address_of(region), kHugePage), address_of(region + size));
}

}  // namespace infer
