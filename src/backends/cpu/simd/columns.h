#pragma once

#include "backends/cpu/simd/result.h"

// Normalizations along an axis that is not the last: down the columns of a strip of a matrix.
namespace infer::cpu {

/// Every `row_stride`th row of a dense matrix, from `first_row` on, and some of its columns.
struct Strip {
  const float* matrix;
  int64_t row_length;
  int64_t first_row;
  int64_t row_stride;
  int64_t rows;
  int64_t first_column;
  int64_t columns;
};

/// For each column, its mean (or zero, unless `centers`) and its sum of squared deviations from
/// that.
void measure_columns(const Strip& strip, bool centers, float* means, float* squares);

// The result has the shape of the matrix.
/// Writes (x - shift) * scale, with one of each for each column.
void finish_columns(const Strip& strip, const float* shifts, const float* scales,
                    const Result& result);
void softmax_columns(const Strip& strip, const Result& result);

}  // namespace infer::cpu
