#pragma once

#include "backends/cpu/epilogue.h"

namespace infer::cpu {

struct ByteZeros;

/// The matrix that a kernel writes, and what is done to each element on its way there.
struct Result {
  /// Finishes some rows, `row_stride` apart, that have been through the head of the epilogue.
  void run_tail(int64_t row, int64_t rows, int64_t column, int64_t columns,
                int64_t row_stride = 1) const {
    if (!epilogue || !epilogue->has_tail()) return;
    epilogue->run_tail({data + row * row_step + column, row_step * row_stride, rows, columns}, row,
                       column, row_stride);
  }

  float* data;
  int64_t row_step;
  const BoundEpilogue* epilogue = nullptr;
  bool is_cold = true;  ///< Whether it is unlikely to be in the cache.
  /// For a product of bytes, in which each element of both sides is a word of four.
  const ByteZeros* zeros = nullptr;
  /// In the place of `data`, if the epilogue stores bytes.
  std::uint8_t* bytes = nullptr;
};

}  // namespace infer::cpu
