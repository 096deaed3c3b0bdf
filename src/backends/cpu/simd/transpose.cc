#include "backends/cpu/simd/transpose.h"

#include <algorithm>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/transpose.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

/// Transposes up to `kRows` rows of one vector each. Each perfect shuffle of the rows moves one bit
/// of the row number into the lane number.
template <int kRows>
HWY_INLINE void transpose_rows(const float* from, int64_t from_step, int64_t rows, int64_t columns,
                               Vector (&lines)[kRows]) {
  INFER_UNROLL
  for (int r = 0; r < kRows; ++r) {
    lines[r] = r < rows ? load(from + r * from_step, columns) : zero();
  }
  INFER_UNROLL
  for (int round = 1; round < kRows; round *= 2) {
    Vector shuffled[kRows];
    INFER_UNROLL
    for (int r = 0; r < kRows / 2; ++r) {
      shuffled[2 * r] = hn::InterleaveWholeLower(kFloats, lines[r], lines[r + kRows / 2]);
      shuffled[2 * r + 1] = hn::InterleaveWholeUpper(kFloats, lines[r], lines[r + kRows / 2]);
    }
    INFER_UNROLL
    for (int r = 0; r < kRows; ++r) lines[r] = shuffled[r];
  }
}

HWY_INLINE void transpose_square(const float* from, int64_t from_step, float* to, int64_t to_step,
                                 int64_t rows, int64_t columns) {
  Vector lines[kLanes];
  transpose_rows(from, from_step, rows, columns, lines);
  INFER_UNROLL
  for (int c = 0; c < kLanes; ++c) {
    if (c < columns) store(lines[c], to + c * to_step, rows);
  }
}

/// Turns the three planes of a colour image into pixels.
void interleave_three(const float* from, int64_t from_step, float* to, int64_t columns) {
  int64_t at = 0;
  for (; at + kLanes <= columns; at += kLanes) {
    hn::StoreInterleaved3(load(from + at), load(from + from_step + at),
                          load(from + 2 * from_step + at), kFloats, to + 3 * at);
  }
  if (at < columns) transpose_square(from + at, from_step, to + 3 * at, 3, 3, columns - at);
}

void transpose_block(const float* from, int64_t from_step, float* to, int64_t to_step, int64_t rows,
                     int64_t columns) {
  if (rows == 3 && to_step == 3) return interleave_three(from, from_step, to, columns);
  for (int64_t column = 0; column < columns; column += kLanes) {
    for (int64_t row = 0; row < rows; row += kLanes) {
      const float* const source = from + row * from_step + column;
      float* const target = to + column * to_step + row;
      if (row + kLanes <= rows && column + kLanes <= columns) {
        transpose_square(source, from_step, target, to_step, kLanes, kLanes);
      } else {
        transpose_square(source, from_step, target, to_step, rows - row, columns - column);
      }
    }
  }
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, transpose_block,
               (const float* from, int64_t from_step, float* to, int64_t to_step, int64_t rows,
                int64_t columns),
               (from, from_step, to, to_step, rows, columns))

}  // namespace infer::cpu
#endif
