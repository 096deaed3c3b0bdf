#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ops/functions.h"

// Element-wise work on small matrices of floats, in which a bool is 0 or 1.
namespace infer::cpu {

using std::int64_t;

/// A matrix to read. A step of 0 repeats a row or a column; the column step is otherwise 1.
struct Tile {
  const float* data = nullptr;
  int64_t row_step = 0;
  int64_t column_step = 0;

  /// Every `row_stride`th row, from this row and column on.
  Tile from(int64_t row, int64_t column, int64_t row_stride = 1) const {
    return {data + row * row_step + column * column_step, row_step * row_stride, column_step};
  }
};

/// A matrix to write.
struct TileOut {
  float* data;
  int64_t row_step;
  int64_t rows;
  int64_t columns;
};

/// `out` may be one of the operands. Functions that have no vector form run a number at a time.
void apply_to_tile(Fn fn, const Tile* operands, const TileOut& out);

/// An instruction whose first operand is the result so far.
struct Link {
  static constexpr bool can_be(Fn fn) {
    return (fn >= Fn::Add && fn <= Fn::Div) || fn == Fn::Min || fn == Fn::Max || fn == Fn::Round;
  }

  Fn fn;
  Tile operand;
};

/// Takes `first` through the links in registers, as far as the rows have whole blocks of vectors.
/// Returns how many columns that was.
int64_t apply_chain(const Tile& first, std::span<const Link> links, const TileOut& out);

/// The floats in a vector, on this processor.
int lanes();
const char* instruction_set();

}  // namespace infer::cpu
