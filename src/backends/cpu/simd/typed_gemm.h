#pragma once

#include <cstdint>

#include "infer/dtype.h"

namespace infer::cpu {

/// Some rows and columns of a product of dense matrices of float64, or of integers of 4 or
/// 8 bytes, which wrap.
struct TypedProduct {
  static constexpr std::int64_t kMostColumns = 32;

  DType dtype;
  const void* left;   ///< At the first row.
  const void* right;  ///< At the first column.
  void* result;       ///< At both.
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t columns;
  std::int64_t step;  ///< Between the rows of the right matrix, and of the result.
};

void multiply_typed(const TypedProduct& product);

}  // namespace infer::cpu
