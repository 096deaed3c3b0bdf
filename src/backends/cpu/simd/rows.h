#pragma once

#include "backends/cpu/simd/result.h"

// Normalizations and small products, on dense rows.
namespace infer::cpu {

/// Writes (x - shift) * scale as row number `row` of the result. `x` may be that row.
void finish_row(const float* x, int64_t length, float shift, float scale, const Result& result,
                int64_t row);

void normalize_row(const float* x, int64_t length, float epsilon, bool centers,
                   const Result& result, int64_t row);

/// Writes exp(z - max z), where z = scale * x + mask, and returns the sum. `mask` may be null, and
/// `to` may be `x`. If z holds a NaN, or its maximum is infinite, the sum is NaN.
float exponentiate_row(const float* x, int64_t length, float scale, const float* mask, float* to);

/// Writes x - max x, and returns the sum of the exponentials of that.
float lower_row(const float* x, int64_t length, float* to);

/// Starts to fetch a short row that is about to be read, or written.
void prefetch_row(const float* row, int64_t length, bool is_written);

/// `to` = `x` * `factor`. They may be the same.
void scale_row(const float* x, int64_t length, float factor, float* to);

/// `to` += `x` * `factor`.
void add_scaled_row(const float* x, int64_t length, float factor, float* to);

/// The dot product of `x` with each of `count` rows that lie `step` apart.
void dot_rows(const float* x, int64_t length, const float* rows, int64_t step, int64_t count,
              float* to);

}  // namespace infer::cpu
