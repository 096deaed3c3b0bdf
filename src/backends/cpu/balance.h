#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "backends/cpu/panels.h"
#include "backends/cpu/simd/balance.h"
#include "backends/cpu/threads.h"

namespace infer::cpu {

/// The powers of two that bring the rows and the columns of a packed matrix to a size of about 1.
/// A product is kept if its left side is multiplied by those of the rows, and its result by those
/// of the columns.
class Balance {
 public:
  using RowReader = std::function<const void*(int64_t panel, int64_t first_row, int64_t depth)>;

  /// Nothing, unless balancing loses nothing and leaves most of the panels even.
  static std::optional<Balance> measure(const Threads& threads, const Panels& panels,
                                        const RowReader& read);

  /// Balances float32 panels in place.
  void apply(const Threads& threads, float* packed) const;
  /// A copy of such panels, as they were before.
  Tensor undone(const Tensor& packed) const;

  /// `depth` rows of a panel from `first_row` on, which lie at `elements`.
  SizedPanel part(int64_t panel, int64_t first_row, int64_t depth, const void* elements) const;
  /// Their signs are random, so that a left side that is all positive sums to no large excess.
  const float* row_sizes() const { return row_sizes_.data(); }
  /// A left row that is spread over no more terms than this might lie on those that a column
  /// ignores.
  float fewest_terms() const { return fewest_terms_; }
  /// Null if the panel is uneven.
  const float* excesses(int64_t panel) const {
    return is_even(spreads_[panel]) ? &excesses_[panel * panels_.width] : nullptr;
  }

 private:
  explicit Balance(const Panels& panels);

  /// Whether its columns ignore little more than chance would have them do.
  bool is_even(const Spread& spread) const {
    return spread.ignored_terms <= 8 + panels_.depth / 16;
  }
  void measure_rows(const Threads& threads, const RowReader& read);

  Panels panels_;
  std::vector<float> row_sizes_;
  std::vector<float> column_sizes_;
  std::vector<float> excesses_;
  std::vector<Spread> spreads_;
  float fewest_terms_ = 8;
};

}  // namespace infer::cpu
