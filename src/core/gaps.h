#pragma once

#include <cstdint>
#include <map>
#include <memory_resource>
#include <optional>
#include <set>

namespace infer {

/// The free stretches of a range of addresses or offsets, handed out by best fit.
class Gaps {
 public:
  explicit Gaps(std::pmr::memory_resource* nodes = std::pmr::new_delete_resource())
      : ends_(nodes), by_size_(nodes) {}

  /// Cuts this much from the start of the smallest gap that fits, if one does.
  std::optional<std::int64_t> take(std::int64_t bytes);
  /// Joins the stretch to the gaps that it touches.
  void give(std::int64_t start, std::int64_t end);

  /// The end of each gap, by its start.
  const std::pmr::map<std::int64_t, std::int64_t>& ends() const { return ends_; }

 private:
  void add(std::int64_t start, std::int64_t end);
  std::int64_t remove(std::int64_t start);

  std::pmr::map<std::int64_t, std::int64_t> ends_;
  std::pmr::set<std::pair<std::int64_t, std::int64_t>> by_size_;
};

}  // namespace infer
