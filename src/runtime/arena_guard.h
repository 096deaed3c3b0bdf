#pragma once

#include "core/poison.h"
#include "runtime/binding.h"

namespace infer {

/// For AddressSanitizer, to which an arena is one block. While a guard lives, all of the arena is
/// poisoned but the operands and the scratch memory of one step, and what that has yet to write
/// holds junk.
class ArenaGuard {
 public:
  /// `arena` is host memory.
  ArenaGuard(const Binding& binding, const BoundStep& bound, std::span<std::byte> arena)
      : arena_(arena) {
    if (kIsSanitized && !arena.empty()) confine(binding, bound);
  }
  ArenaGuard(const ArenaGuard&) = delete;
  ArenaGuard& operator=(const ArenaGuard&) = delete;
  ~ArenaGuard() { unpoison(arena_.data(), arena_.size()); }

 private:
  void confine(const Binding& binding, const BoundStep& bound) const;

  std::span<std::byte> arena_;
};

}  // namespace infer
