#include "backends/cpu/strided_copy.h"

#include "backends/cpu/simd/transpose.h"

namespace infer::cpu {
namespace {

constexpr int64_t kElementsInItem = 8192;

}  // namespace

StridedCopy::StridedCopy(DType dtype, const Shape& shape, const Shape& to_strides,
                         const Shape& from_strides)
    : dtype_(dtype), walk_(shape, {to_strides, from_strides}) {
  if (is_plain(dtype) && walk_.step(0) == 1 && walk_.step(1) != 1 && walk_.step(1) != 0) {
    if (const auto axis = walk_.take_axis_dense_in(1)) crossing_ = {axis->size, axis->strides[0]};
  }
  // A strip spans whole cache lines.
  const int64_t line = std::max<int64_t>(16, 64 / size_of(dtype));
  const bool transposes = crossing_.length > 0;
  piece_length_ =
      transposes
          ? round_up(ceil_div(kElementsInItem, std::max<int64_t>(walk_.row_length(), 1)), line)
          : kElementsInItem;
  pieces_ = ceil_div(transposes ? crossing_.length : walk_.row_length(), piece_length_);
  items_ = walk_.rows() * pieces_;
}

void StridedCopy::run(const Threads& threads, void* to, const void* from) const {
  const int64_t cost =
      pieces_ > 1 ? kElementsInItem : walk_.row_length() * std::max<int64_t>(crossing_.length, 1);
  threads.for_ranges(items_, cost,
                     [&](int64_t first, int64_t last, int) { run_items(first, last, to, from); });
}

bool StridedCopy::has_short_rows() const {
  if (!is_plain(dtype_) || pieces_ != 1) return false;
  if (crossing_.length > 0) {
    constexpr int64_t kWidestSquare = 16;
    return walk_.row_length() < kWidestSquare && walk_.row_step(0) == walk_.row_length();
  }
  constexpr int64_t kBytesInShortRow = 1024;
  return walk_.step(0) == 1 && walk_.step(1) == 1 &&
         walk_.row_length() * size_of(dtype_) <= kBytesInShortRow;
}

void StridedCopy::run_planes(int64_t first, int64_t last, void* to, const void* from) const {
  const auto size = static_cast<int64_t>(size_of(dtype_));
  for (int64_t row = first; row < last;) {
    const RowWalk::Offsets at = walk_.offsets(row);
    const int64_t rows = std::min(last, round_up(row + 1, walk_.rows_in_plane())) - row;
    const void* const source = static_cast<const char*>(from) + at[1] * size;
    void* const target = static_cast<char*>(to) + at[0] * size;
    if (crossing_.length > 0) {
      transpose_blocks({size, source, walk_.step(1), target, crossing_.to_step, walk_.row_length(),
                        crossing_.length},
                       rows, walk_.row_step(1));
    } else {
      copy_block(
          {size, source, walk_.row_step(1), target, walk_.row_step(0), rows, walk_.row_length()});
    }
    row += rows;
  }
}

void StridedCopy::run_items(int64_t first, int64_t last, void* to, const void* from) const {
  if (has_short_rows()) return run_planes(first, last, to, from);
  if (crossing_.length == 0 && pieces_ == 1) return copy_rows(walk_, first, last, dtype_, to, from);
  const auto size = static_cast<int64_t>(size_of(dtype_));
  const auto copy_piece = [&](const RowWalk::Offsets& at, int64_t start) {
    if (crossing_.length > 0) {
      transpose_block({size, static_cast<const char*>(from) + (at[1] + start) * size, walk_.step(1),
                       static_cast<char*>(to) + (at[0] + start * crossing_.to_step) * size,
                       crossing_.to_step, walk_.row_length(),
                       std::min(piece_length_, crossing_.length - start)});
    } else {
      copy_elements(dtype_, std::min(piece_length_, walk_.row_length() - start),
                    static_cast<char*>(to) + (at[0] + start * walk_.step(0)) * size, walk_.step(0),
                    static_cast<const char*>(from) + (at[1] + start * walk_.step(1)) * size,
                    walk_.step(1));
    }
  };
  int64_t item = first;
  walk_.for_rows(first / pieces_, ceil_div(last, pieces_), [&](const RowWalk::Offsets& at) {
    for (int64_t piece = item == first ? first % pieces_ : 0; piece < pieces_ && item < last;
         ++piece, ++item) {
      copy_piece(at, piece * piece_length_);
    }
  });
}

}  // namespace infer::cpu
