#pragma once

#include "backends/cpu/simd/pairs.h"

// Scaling by powers of two, which is exact, until the elements of a matrix are about 1.
namespace infer::cpu {

/// A power of two near the root of this mean square.
float size_of_squares(float mean_square);

/// Writes the left rows of a product, times `term_sizes`, each balanced and `step` after the last.
/// That must leave room for a vector past the end of each.
/// A row is to be paired only if it is spread over more than `fewest_terms`.
void balance_rows(const PanelProduct& product, const float* term_sizes, float fewest_terms,
                  float* to, int64_t step, BalancedRow* rows);

/// The same for rows that are not to be paired, and so are scaled only if they are huge.
void scale_terms(const PanelProduct& product, const float* term_sizes, float* to, int64_t step,
                 BalancedRow* rows);

/// Some rows of a panel, with the sizes of those rows and of its columns.
struct SizedPanel {
  const void* elements;
  DType dtype;
  int64_t depth;
  int64_t step;
  const float* row_sizes;
  const float* column_sizes;
};

/// Adds the sum of the squares of each row to its entry.
void add_row_squares(const SizedPanel& panel, float* squares);

struct Spread {
  bool fits;  ///< Whether balancing keeps every element within the range of float32.
  /// The most terms that any column all but ignores. A left row that lay mostly on those would give
  /// it, if they were paired, rounding errors far above its result.
  int64_t ignored_terms;
};

/// Writes the size and the excess of each column, given the sizes of the rows.
Spread measure_panel(const SizedPanel& panel, float* sizes, float* excesses);

/// Divides each element by the sizes of its row and its column. `to` may be the panel itself.
void balance_panel(const SizedPanel& panel, float* to);

}  // namespace infer::cpu
