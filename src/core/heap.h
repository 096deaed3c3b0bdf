#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>

#include "core/gaps.h"

namespace infer {

/// The memory budget of a model, and the pool that its tensors come from and return to.
///
/// Large blocks are cut from regions backed by huge pages, and stay mapped when they are freed:
/// a fresh page costs several times more than filling it does.
class Heap : public std::enable_shared_from_this<Heap> {
 public:
  static constexpr std::size_t kAlignment = 64;

  /// A limit of zero means the memory that the process can get.
  static std::shared_ptr<Heap> create(std::size_t limit = 0);
  ~Heap();

  /// Throws rather than pass the limit. The block keeps the heap alive.
  std::shared_ptr<void> allocate(std::size_t bytes);
  /// Counts memory that comes from elsewhere, or throws as `allocate` does.
  void charge(std::size_t bytes);
  void refund(std::size_t bytes);
  /// Hands the pages of freed blocks back to the system.
  void trim();

  std::size_t bytes_in_use() const { return in_use_; }

 private:
  explicit Heap(std::size_t limit) : limit_(limit) {}
  void require_of_system(std::size_t total);
  std::byte* take(std::size_t bytes);
  void give_back(std::byte* block, std::size_t bytes);
  void add_region(std::size_t bytes);

  const std::size_t limit_;
  std::atomic<std::size_t> in_use_ = 0;
  std::mutex mutex_;
  std::map<std::byte*, std::size_t> regions_;
  Gaps free_;                             // By address.
  std::atomic<std::size_t> granted_ = 0;  // What the system was last found to have room for.
};

}  // namespace infer
