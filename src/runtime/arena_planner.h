#pragma once

#include <cstddef>
#include <unordered_map>
#include <vector>

namespace infer {

/// Gives blocks their offsets in an arena, as a schedule takes and releases them.
class ArenaPlanner {
 public:
  static constexpr std::size_t kAlignment = 256;  // What GPU libraries assume.

  /// Uses the smallest gap that fits, else the end.
  std::size_t take(std::size_t bytes);
  void release(std::size_t offset);
  /// The bytes that the arena needs for everything taken so far.
  std::size_t size() const { return size_; }

 private:
  struct Gap {
    std::size_t start;
    std::size_t end;
  };

  std::unordered_map<std::size_t, std::size_t> ends_;  // Of the live blocks, by their starts.
  std::vector<Gap> gaps_;                              // Below `top_`, by address.
  std::size_t top_ = 0;
  std::size_t size_ = 0;
};

}  // namespace infer
