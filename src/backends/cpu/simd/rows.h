#pragma once

#include "backends/cpu/simd/result.h"

// Normalizations and small products, on dense rows.
namespace infer::cpu {

/// Some rows of a dense matrix.
struct Rows {
  const float* data;
  int64_t length;
  int64_t first;
  int64_t end;
};

// These write the same rows of a dense result.
void normalize_rows(const Rows& rows, float epsilon, bool centers, const Result& result);
void softmax_rows(const Rows& rows, const Result& result);
void log_softmax_rows(const Rows& rows, const Result& result);

/// For a row of each mask, writes exp(z - max z), where z = scale * x + mask, and its sum. A mask
/// may be null, and `to` may be `x`. If z holds a NaN, or its maximum is infinite, the sum is NaN.
void exponentiate_rows(const float* x, int64_t length, int64_t step, float scale,
                       std::span<const float* const> masks, float* to, float* totals);

/// `x` = tanh(`x` * `factor`).
void squash_row(float* x, int64_t length, float factor);

/// Makes `x` zero wherever `gate` is.
void gate_row(float* x, int64_t length, const float* gate);

/// Starts to fetch short rows that are about to be read, or written.
void prefetch_rows(const float* base, std::span<const int64_t> offsets, int64_t length,
                   bool is_written);

/// Writes dense rows, each over its divisor, to the places that the offsets give.
void divide_rows(const float* x, int64_t length, const float* divisors, float* base,
                 std::span<const int64_t> offsets);

/// `to` = `x` * `factor`. They may be the same.
void scale_row(const float* x, int64_t length, float factor, float* to);

/// `to` += `x` * `factor`.
void add_scaled_row(const float* x, int64_t length, float factor, float* to);

/// The dot product of `x` with each of `count` rows that lie `step` apart.
void dot_rows(const float* x, int64_t length, const float* rows, int64_t step, int64_t count,
              float* to);

}  // namespace infer::cpu
