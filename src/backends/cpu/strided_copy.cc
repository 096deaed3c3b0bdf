#include "backends/cpu/strided_copy.h"

#include "backends/cpu/simd/transpose.h"

namespace infer::cpu {
namespace {

constexpr int64_t kElementsInItem = 8192;

}  // namespace

StridedCopy::StridedCopy(DType dtype, const Shape& shape, const Shape& to_strides,
                         const Shape& from_strides)
    : dtype_(dtype), walk_(shape, {to_strides, from_strides}) {
  if (size_of(dtype) == sizeof(float) && walk_.step(0) == 1 && walk_.step(1) != 1 &&
      walk_.step(1) != 0) {
    if (const auto axis = walk_.take_axis_dense_in(1)) crossing_ = {axis->size, axis->strides[0]};
  }
  constexpr int64_t kWidestVector = 16;
  const bool transposes = crossing_.length > 0;
  piece_length_ =
      transposes ? round_up(ceil_div(kElementsInItem, std::max<int64_t>(walk_.row_length(), 1)),
                            kWidestVector)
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

void StridedCopy::run_items(int64_t first, int64_t last, void* to, const void* from) const {
  if (crossing_.length == 0 && pieces_ == 1) return copy_rows(walk_, first, last, dtype_, to, from);
  const auto size = static_cast<int64_t>(size_of(dtype_));
  for (int64_t item = first; item < last; ++item) {
    const RowWalk::Offsets at = walk_.offsets(item / pieces_);
    const int64_t start = item % pieces_ * piece_length_;
    if (crossing_.length > 0) {
      transpose_block(static_cast<const float*>(from) + at[1] + start, walk_.step(1),
                      static_cast<float*>(to) + at[0] + start * crossing_.to_step,
                      crossing_.to_step, walk_.row_length(),
                      std::min(piece_length_, crossing_.length - start));
    } else {
      copy_elements(dtype_, std::min(piece_length_, walk_.row_length() - start),
                    static_cast<char*>(to) + (at[0] + start * walk_.step(0)) * size, walk_.step(0),
                    static_cast<const char*>(from) + (at[1] + start * walk_.step(1)) * size,
                    walk_.step(1));
    }
  }
}

}  // namespace infer::cpu
