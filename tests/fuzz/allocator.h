#pragma once

#include <cstddef>
#include <cstdint>

// Programs that link `allocator.cc` get its `operator new`, which fills each block with other junk,
// keeps count, and fails on request.
namespace infer::fuzz {

/// The bytes that are allocated now.
std::int64_t live_bytes();
/// From now on, the program aborts once more than this is allocated.
void abort_beyond(std::int64_t bytes);

/// While one exists, the allocation of this number fails on this thread, and if the failure is
/// `lasting`, so do all that follow.
class FailingAllocation {
 public:
  FailingAllocation(std::int64_t number, bool lasting);
  FailingAllocation(const FailingAllocation&) = delete;
  FailingAllocation& operator=(const FailingAllocation&) = delete;
  ~FailingAllocation();

  bool has_struck() const { return left_ < 0; }
  /// Counts an allocation.
  bool strikes() { return lasting_ ? --left_ < 0 : --left_ == -1; }

 private:
  std::int64_t left_;
  bool lasting_;
};

}  // namespace infer::fuzz
