#pragma once

#include <span>

#include "backends/cpu/simd/result.h"

namespace infer::cpu {

/// A run of a row of the left matrix. A convolution's row has one for each line of its window.
struct Segment {
  int64_t offset;
  int64_t length;
};

/// Some rows of the left matrix, times one panel of the right one.
struct PanelProduct {
  int64_t depth() const {
    int64_t terms = 0;
    for (const Segment& segment : segments) terms += segment.length;
    return terms;
  }

  const float* left;
  const int64_t* row_offsets;  ///< Where each row starts in `left`.
  int64_t rows;
  std::span<const Segment> segments;

  /// Has a row for each element of the segments, readable up to a whole number of vectors.
  const void* panel;
  DType panel_type = DType::F32;  ///< Or a 16-bit float.
  int64_t panel_step;
  int64_t columns;  ///< At most `panel_width()`.

  Result result;
  int64_t first_row = 0;
  int64_t first_column = 0;
  bool accumulates = false;     ///< Whether it adds to what the result holds.
  bool is_result_cold = false;  ///< Whether the result, or a residual, is unlikely to be cached.
  bool may_turn = false;  ///< Whether the rows of all blocks are enough to repay turning the panel.

  /// Memory to bring into the cache meanwhile, a little with each step: the next panel.
  const void* upcoming = nullptr;
  int64_t upcoming_bytes = 0;
};

void multiply_panel(const PanelProduct& product);

/// The most columns that fit in registers.
int panel_width();

}  // namespace infer::cpu
