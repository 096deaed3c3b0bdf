#pragma once

#include "backends/cpu/host_memory.h"
#include "backends/cpu/simd/result.h"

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

/// The first output of a launch, and its epilogue.
class ResultRows {
 public:
  /// As one run writes it.
  class InFrame : public Result {
   public:
    InFrame(const ResultRows& rows, const Frame& frame)
        : Result{pointer<float>(frame.outputs[0]), rows.step_, &operands_},
          operands_(*rows.epilogue_, frame, rows.columns_) {
      if (rows.epilogue_->stores_bytes()) bytes = pointer<std::uint8_t>(frame.outputs[0]);
    }
    InFrame(const InFrame&) = delete;
    InFrame& operator=(const InFrame&) = delete;

   private:
    BoundEpilogue operands_;
  };

  ResultRows(const Epilogue& epilogue, const BoundOperands& operands)
      : epilogue_(&epilogue),
        columns_(operands.outputs[0].back()),
        step_(result_row_step(operands)) {}

  InFrame in(const Frame& frame) const { return {*this, frame}; }

 private:
  const Epilogue* epilogue_;
  int64_t columns_;
  int64_t step_;
};

}  // namespace infer::cpu
