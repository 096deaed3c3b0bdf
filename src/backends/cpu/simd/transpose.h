#pragma once

#include <cstdint>

namespace infer::cpu {

/// A copy of a matrix of elements of 1, 2, 4 or 8 bytes. Steps are between rows, in elements.
struct BlockCopy {
  std::int64_t element_bytes;
  const void* from;
  std::int64_t from_step;
  void* to;
  std::int64_t to_step;
  std::int64_t rows;  ///< Of the source, as are the columns.
  std::int64_t columns;
};

/// Each row stays a row. Where rows are short, this is quicker than a `memcpy` for each.
void copy_block(const BlockCopy& block);
/// Each column becomes a row, in each of `count` blocks that lie `step` apart in the source and
/// side by side in the target.
void transpose_blocks(const BlockCopy& block, std::int64_t count, std::int64_t step);
inline void transpose_block(const BlockCopy& block) { transpose_blocks(block, 1, 0); }

}  // namespace infer::cpu
