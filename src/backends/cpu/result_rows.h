#pragma once

#include "backends/device.h"

// For kernels that write their result as a matrix, in which all the axes but the last count rows.
namespace infer::cpu {

/// Whether the rows are dense and evenly spaced.
inline bool has_even_rows(const Layout& layout) {
  const Dims& shape = layout.shape;
  const auto matrix =
      layout.reshaped({product(std::span(shape).first(shape.size() - 1)), shape.back()});
  return matrix && matrix->is_dense_along(1);
}

/// The elements from the start of one row to the next.
inline int64_t result_row_step(const BoundOperands& operands) {
  const Shape& shape = operands.outputs[0];
  for (size_t axis = shape.size() - 1; axis-- > 0;) {
    if (shape[axis] > 1) return operands.result_strides[axis];
  }
  return shape.back();
}

}  // namespace infer::cpu
