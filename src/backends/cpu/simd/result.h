#pragma once

#include "backends/cpu/epilogue.h"

namespace infer::cpu {

struct ByteZeros;

/// The matrix that a kernel writes, and what is done to each element on its way there.
struct Result {
  float* data;
  int64_t row_step;
  const BoundEpilogue* epilogue = nullptr;
  bool is_cold = true;  ///< Whether it is unlikely to be in the cache.
  /// For a product of bytes, in which each element of both sides is a word of four.
  const ByteZeros* zeros = nullptr;
};

}  // namespace infer::cpu
