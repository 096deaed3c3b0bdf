#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace infer::cpu {

/// Runs of memory that will soon be needed, dealt out to the products that can fetch them
/// meanwhile.
class Upcoming {
 public:
  struct Run {
    const std::byte* start = nullptr;
    std::int64_t bytes = 0;
  };

  void add(const void* start, std::int64_t bytes) {
    if (bytes > 0) runs_.at(count_++) = {static_cast<const std::byte*>(start), bytes};
  }

  /// For product number `index` of `count`. The runs take equal numbers of products, in turn.
  Run share(std::int64_t index, std::int64_t count) const {
    const std::int64_t products = count / std::max(count_, 1);
    if (products == 0 || index / products >= count_) return {};
    const Run& run = runs_[index / products];
    return {run.start + index % products * (run.bytes / products), run.bytes / products};
  }

 private:
  std::array<Run, 9> runs_;
  int count_ = 0;
};

}  // namespace infer::cpu
