#pragma once

#include "ops/reduce.h"

namespace infer::cpu {

/// A reduction of numbers that are of their own `machine_type`. Integers wrap, and a NaN wins.
struct Reducer {
  Reduction kind;  ///< A mean is a sum.
  DType dtype;
  int64_t divisor = 1;  ///< Of each result.
};

/// Reduces each of `rows` dense rows to one number.
void reduce_rows(const Reducer& reducer, const void* x, int64_t rows, int64_t length, void* to);

/// Reduces each of `columns` columns over `rows` rows that lie `step` apart.
void reduce_columns(const Reducer& reducer, const void* x, int64_t rows, int64_t step,
                    int64_t columns, void* to);

inline float reduce_row(Reduction kind, const float* x, int64_t length) {
  float total = 0;
  reduce_rows({kind, DType::F32}, x, 1, length, &total);
  return total;
}

}  // namespace infer::cpu
