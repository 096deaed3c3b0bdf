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

template <class T>
struct Transposer {
  using Tag = hn::CappedTag<T, 16>;
  using V = hn::Vec<Tag>;
  static constexpr int kSide = hn::MaxLanes(Tag());

  /// Each perfect shuffle of the rows moves one bit of the row number into the lane number.
  template <class RowAt>
  HWY_INLINE void square(const RowAt& row_at, T* target, int64_t rows, int64_t columns) const {
    V lines[kSide];
    INFER_UNROLL
    for (int r = 0; r < kSide; ++r) {
      const T* const row = row_at(r);
      lines[r] = r >= rows          ? hn::Zero(Tag())
                 : columns >= kSide ? hn::LoadU(Tag(), row)
                                    : hn::LoadN(Tag(), row, columns);
    }
    INFER_UNROLL
    for (int round = 1; round < kSide; round *= 2) {
      V shuffled[kSide];
      INFER_UNROLL
      for (int r = 0; r < kSide / 2; ++r) {
        shuffled[2 * r] = hn::InterleaveWholeLower(Tag(), lines[r], lines[r + kSide / 2]);
        shuffled[2 * r + 1] = hn::InterleaveWholeUpper(Tag(), lines[r], lines[r + kSide / 2]);
      }
      INFER_UNROLL
      for (int r = 0; r < kSide; ++r) lines[r] = shuffled[r];
    }
    INFER_UNROLL
    for (int c = 0; c < kSide; ++c) {
      if (c >= columns) break;
      rows >= kSide ? hn::StoreU(lines[c], Tag(), target + c * to_step)
                    : hn::StoreN(lines[c], Tag(), target + c * to_step, rows);
    }
  }

  /// The square at this row and column, as far as the block reaches.
  template <class RowAt>
  HWY_INLINE void part(const RowAt& row_at, int64_t row, int64_t column, int64_t rows,
                       int64_t columns) const {
    T* const target = to + column * to_step + row;
    if (row + kSide <= rows && column + kSide <= columns) {
      return square(row_at, target, kSide, kSide);
    }
    square(row_at, target, rows - row, columns - column);
  }

  /// Turns a few planes into pixels. Returns how many columns it has done.
  template <int kPlanes>
  int64_t interleave(int64_t columns) const {
    const hn::ScalableTag<T> tag;
    const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
    int64_t at = 0;
    for (; at + lanes <= columns; at += lanes) {
      const auto plane = [&](int number)
                             HWY_ATTR { return hn::LoadU(tag, from + number * from_step + at); };
      T* const pixels = to + kPlanes * at;
      if constexpr (kPlanes == 2) hn::StoreInterleaved2(plane(0), plane(1), tag, pixels);
      if constexpr (kPlanes == 3) hn::StoreInterleaved3(plane(0), plane(1), plane(2), tag, pixels);
      if constexpr (kPlanes == 4) {
        hn::StoreInterleaved4(plane(0), plane(1), plane(2), plane(3), tag, pixels);
      }
    }
    return at;
  }

  /// The reverse. Returns how many rows it has done.
  template <int kPlanes>
  int64_t separate(int64_t rows) const {
    const hn::ScalableTag<T> tag;
    const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
    int64_t at = 0;
    for (; at + lanes <= rows; at += lanes) {
      hn::Vec<decltype(tag)> v[4];
      const T* const pixels = from + kPlanes * at;
      if constexpr (kPlanes == 2) hn::LoadInterleaved2(tag, pixels, v[0], v[1]);
      if constexpr (kPlanes == 3) hn::LoadInterleaved3(tag, pixels, v[0], v[1], v[2]);
      if constexpr (kPlanes == 4) hn::LoadInterleaved4(tag, pixels, v[0], v[1], v[2], v[3]);
      INFER_UNROLL
      for (int plane = 0; plane < kPlanes; ++plane) {
        hn::StoreU(v[plane], tag, to + plane * to_step + at);
      }
    }
    return at;
  }

  void run(int64_t rows, int64_t columns) const {
    int64_t left = 0;
    int64_t top = 0;
    if (rows == to_step && rows >= 2 && rows <= 4) {
      left = rows == 2   ? interleave<2>(columns)
             : rows == 3 ? interleave<3>(columns)
                         : interleave<4>(columns);
    } else if (columns == from_step && columns >= 2 && columns <= 4) {
      top = columns == 2 ? separate<2>(rows) : columns == 3 ? separate<3>(rows) : separate<4>(rows);
    }
    const Transposer self = *this;  // A copy, which the stores cannot be suspected of changing.
    for (int64_t column = left; column < columns; column += kSide) {
      for (int64_t row = top; row < rows; row += kSide) {
        const T* const source = from + row * from_step + column;
        self.part([=](int r) { return source + r * self.from_step; }, row, column, rows, columns);
      }
    }
  }

  void run_groups(int64_t group_rows, int64_t columns, int64_t groups, int64_t group_step) const {
    const Transposer self = *this;
    const int64_t rows = groups * group_rows;
    for (int64_t row = 0, group = 0, member = 0; row < rows; row += kSide) {
      int64_t offsets[kSide];
      for (int64_t& offset : offsets) {
        offset = std::min(group, groups - 1) * group_step + member * from_step;
        if (++member == group_rows) std::tie(group, member) = std::pair(group + 1, 0);
      }
      for (int64_t column = 0; column < columns; column += kSide) {
        self.part([&](int r) { return self.from + offsets[r] + column; }, row, column, rows,
                  columns);
      }
    }
  }

  const T* from;
  int64_t from_step;
  T* to;
  int64_t to_step;
};

void transpose_blocks(const BlockCopy& block, int64_t count, int64_t step) {
  const auto run = [&]<class T>(T) HWY_ATTR {
    const Transposer<T> transposer{static_cast<const T*>(block.from), block.from_step,
                                   static_cast<T*>(block.to), block.to_step};
    count == 1 ? transposer.run(block.rows, block.columns)
               : transposer.run_groups(block.rows, block.columns, count, step);
  };
  switch (block.element_bytes) {
    case 1: return run(std::uint8_t{});
    case 2: return run(std::uint16_t{});
    case 4: return run(std::uint32_t{});
    default: return run(std::uint64_t{});
  }
}

void copy_block(const BlockCopy& block) {
  const hn::ScalableTag<std::uint8_t> tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  const auto [size, source, from_step, target, to_step, rows, columns] = block;
  const int64_t bytes = columns * size;
  for (int64_t row = 0; row < rows; ++row) {
    const auto* const from = static_cast<const std::uint8_t*>(source) + row * from_step * size;
    auto* const to = static_cast<std::uint8_t*>(target) + row * to_step * size;
    if (bytes < lanes) {
      hn::StoreN(hn::LoadN(tag, from, bytes), tag, to, bytes);
      continue;
    }
    // The last vector overlaps the one before.
    for (int64_t at = 0; at < bytes; at += lanes) {
      const int64_t start = std::min(at, bytes - lanes);
      hn::StoreU(hn::LoadU(tag, from + start), tag, to + start);
    }
  }
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, copy_block, (const BlockCopy& block), (block))
INFER_DISPATCH(void, transpose_blocks,
               (const BlockCopy& block, std::int64_t count, std::int64_t step),
               (block, count, step))

}  // namespace infer::cpu
#endif
