#pragma once

#include "backends/cpu/simd/result.h"

namespace infer::cpu {

/// The vectors across a panel of quantized blocks. Each sum needs two registers: one for the block,
/// and one for the total.
constexpr int kBlockPanelVectors = 2;
constexpr int64_t kMostBlockRows = 192;

/// A number for each block and column of a panel, in float32 or a 16-bit float.
struct BlockTable {
  const void* data = nullptr;
  DType dtype = DType::F32;
};

/// Some rows of a left matrix, times one panel of a matrix that is quantized in blocks.
struct BlockProduct {
  const float* left;  ///< Dense rows: plain, or as `quantize_blocks` writes them.
  bool is_left_quantized;
  int64_t rows;  ///< At most `kMostBlockRows`.

  int bits;  ///< 4 or 8.
  int64_t block;
  int64_t blocks;
  const std::int32_t* levels;  ///< Each word holds consecutive levels of one column.
  BlockTable scales;
  BlockTable zeros;  ///< Without data, the middle level.
  int64_t step;      ///< Between the rows of those three: whole vectors.
  int64_t columns;

  Result result;
  int64_t first_row;
  int64_t first_column;

  /// A quantized row is its bytes, and then each block's scale and sum.
  int64_t left_step() const { return blocks * (is_left_quantized ? block / 4 + 2 : block); }
};

void multiply_blocks(const BlockProduct& product);

/// Rounds each block of a row to int8, in the order that levels of `bits` are read in.
void quantize_blocks(const float* row, int bits, int64_t block, int64_t blocks, float* to);

}  // namespace infer::cpu
