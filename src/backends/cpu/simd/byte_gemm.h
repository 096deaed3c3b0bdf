#pragma once

#include <bit>

#include "backends/cpu/simd/gemm.h"

namespace infer::cpu {

/// What turns sums of bytes times bytes into sums of (left - zero) times (right - zero).
struct ByteZeros {
  /// A word of the left side that stands for zeros.
  float padding() const { return std::bit_cast<float>(left * 0x01010101U); }

  std::int32_t left;
  /// For each column, the sum of its bytes less their zero. Readable to a whole number of vectors.
  const std::int32_t* column_sums;
  const std::int32_t* right;  ///< Likewise for each column. Null if all are 0.
  bool yields_floats;         ///< Or else the result's elements are int32.
  /// The panels, and at the first vector of each of their rows, whether its bytes must be widened
  /// to be multiplied.
  const std::int32_t* words;
  const bool* must_widen;
  Tile given = {};  ///< The sums, if the bytes have been multiplied elsewhere.
};

/// As `multiply_panel`, with four bytes of depth in the place of each float: unsigned ones on the
/// left, and signed ones in the panel. The product that has an epilogue completes the sums.
void multiply_byte_panel(const PanelProduct& product);

/// Takes `offset`, 0 or 128, off each byte of a panel, and writes the sum of each column's bytes.
/// On a processor that would ask, it also notes which rows must be widened.
void lower_and_sum_bytes(std::int32_t* words, int64_t depth, int64_t step, int offset,
                         std::int32_t* sums, bool* must_widen);

}  // namespace infer::cpu
