#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <span>

#include "core/checked.h"
#include "core/limits.h"

namespace infer {

Shape row_major_strides(const Shape& shape);
bool is_row_major(const Shape& shape, const Shape& strides);

/// Where the elements of a tensor lie in a buffer, counted in elements.
struct Strided {
  Shape shape;
  Shape strides;
  int64_t offset = 0;

  bool operator==(const Strided&) const = default;
};

/// The strides that read `operand` as if it had been broadcast along its axes of size 1.
Shape broadcast_strides(const Shape& shape, Shape strides);

/// Walks several arrays of one shape together, a row at a time. Axes that are contiguous in all of
/// them are merged first, so rows are as long as they can be.
class RowWalk {
 public:
  static constexpr int kMaxArrays = 16;
  using Offsets = std::array<int64_t, kMaxArrays>;

  struct Axis {
    int64_t size = 1;
    Offsets strides{};
  };

  RowWalk(const Shape& shape, const std::vector<Shape>& strides);

  int64_t rows() const { return rows_; }
  int64_t row_length() const { return axes_.back().size; }
  /// The distance between neighbours in a row of one array.
  int64_t step(int array) const { return axes_.back().strides[array]; }
  /// The distance between consecutive rows, while `rows_in_plane` lasts.
  int64_t row_step(int array) const { return axes_[axes_.size() - 2].strides[array]; }
  int64_t rows_in_plane() const { return axes_[axes_.size() - 2].size; }

  /// Where each array's row of this number starts.
  Offsets offsets(int64_t row) const;
  /// The offsets in the first array of consecutive elements, from number `first` on.
  void list_offsets(int64_t first, std::span<int64_t> list) const;

  /// Takes out of the walk an axis, other than the rows' own, along which one array is dense.
  std::optional<Axis> take_axis_dense_in(int array);

  /// Calls `visit(offsets)` for the rows from `first` up to `last`.
  template <class Visit>
  void for_rows(int64_t first, int64_t last, const Visit& visit) const {
    for (int64_t row = first; row < last;) {
      Offsets at = offsets(row);
      const int64_t end = std::min(last, round_up(row + 1, rows_in_plane()));
      for (; row < end; ++row) {
        visit(std::as_const(at));
        for (int array = 0; array < arrays_; ++array) at[array] += row_step(array);
      }
    }
  }

 private:
  std::vector<Axis> axes_;  // At least two.
  int arrays_;
  int64_t rows_ = 1;
};

void copy_elements(DType dtype, int64_t count, void* to, int64_t to_step, const void* from,
                   int64_t from_step);

/// Copies some rows of `walk` from its second array to its first.
void copy_rows(const RowWalk& walk, int64_t first, int64_t last, DType dtype, void* to,
               const void* from);

/// Steps `index` to the next position in row-major order. Returns false after the last one.
inline bool next_index(std::span<int64_t> index, std::span<const int64_t> shape) {
  for (size_t axis = index.size(); axis-- > 0;) {
    if (++index[axis] < shape[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

/// The offset of a position, whose index may leave out the last axes.
inline int64_t dot(std::span<const int64_t> index, std::span<const int64_t> strides) {
  return std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0});
}

/// A shape seen as three axes: those before `axis`, itself, and those after.
struct AroundAxis {
  AroundAxis(const Shape& shape, int axis);

  int64_t outer = 1;
  int64_t length;
  int64_t inner = 1;
};

}  // namespace infer
