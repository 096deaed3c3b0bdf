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
/// Each column becomes a row.
void transpose_block(const BlockCopy& block);

}  // namespace infer::cpu
