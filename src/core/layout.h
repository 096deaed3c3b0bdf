#pragma once

#include "core/dim.h"
#include "core/strided.h"

namespace infer {

/// Where the elements of a value lie in a buffer: `Strided`, before the symbols have values.
struct Layout {
  static Layout row_major(Dims shape);
  static Layout of(const Strided& strided);

  /// Whether the elements are provably in row-major order with no gaps, from `offset` on.
  bool is_contiguous() const;
  /// Whether neighbours along `axis` are provably adjacent.
  bool is_dense_along(int axis) const { return shape[axis] == 1 || strides[axis] == 1; }
  /// The same elements under another shape, if strides can express that.
  std::optional<Layout> reshaped(const Dims& to) const;

  Strided bind(const Sizes& sizes) const { return {sizes(shape), sizes(strides), sizes(offset)}; }

  Dims shape;
  Dims strides;
  Dim offset = 0;
};

}  // namespace infer
