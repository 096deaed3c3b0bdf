#include "fuzz/allocator.h"

#include <malloc.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

namespace infer::fuzz {
namespace {

std::atomic<std::int64_t> live = 0;
std::atomic<std::int64_t> most = INT64_MAX;
thread_local FailingAllocation* failing = nullptr;

void* allocate(std::size_t bytes, std::align_val_t alignment = {}) noexcept {
  if (failing && failing->strikes()) return nullptr;
  if (bytes > static_cast<std::size_t>(most - live)) {
    std::fprintf(stderr, "%zu more bytes were asked for, outside the memory limit\n", bytes);
    std::abort();
  }
  void* block = nullptr;
  if (posix_memalign(&block, std::max(std::size_t(alignment), sizeof block), bytes)) return nullptr;
  live += static_cast<std::int64_t>(malloc_usable_size(block));
  thread_local unsigned char junk = 0;
  return std::memset(block, ++junk, bytes);
}

void* or_throw(void* block) { return block ? block : throw std::bad_alloc(); }

void release(void* block) noexcept {
  live -= static_cast<std::int64_t>(malloc_usable_size(block));
  std::free(block);
}

}  // namespace

std::int64_t live_bytes() { return live; }
void abort_beyond(std::int64_t bytes) { most = bytes; }

FailingAllocation::FailingAllocation(std::int64_t number, bool lasting)
    : left_(number), lasting_(lasting) {
  failing = this;
}

FailingAllocation::~FailingAllocation() { failing = nullptr; }

}  // namespace infer::fuzz

// A sanitizer replaces each form on its own, so none can be left to fall back on another.
using infer::fuzz::allocate;
using infer::fuzz::or_throw;
using infer::fuzz::release;
using Align = std::align_val_t;
using NoThrow = const std::nothrow_t&;

// NOLINTBEGIN(readability-named-parameter)
void* operator new(size_t bytes) { return or_throw(allocate(bytes)); }
void* operator new(size_t bytes, Align to) { return or_throw(allocate(bytes, to)); }
void* operator new(size_t bytes, NoThrow) noexcept { return allocate(bytes); }
void* operator new(size_t bytes, Align to, NoThrow) noexcept { return allocate(bytes, to); }
void operator delete(void* block) noexcept { release(block); }
void operator delete(void* block, size_t) noexcept { release(block); }
void operator delete(void* block, Align) noexcept { release(block); }
void operator delete(void* block, size_t, Align) noexcept { release(block); }
// NOLINTEND(readability-named-parameter)
