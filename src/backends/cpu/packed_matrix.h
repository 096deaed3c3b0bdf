#pragma once

#include "backends/cpu/simd/gemm.h"
#include "backends/cpu/strided_copy.h"
#include "core/permutation.h"
#include "core/weight.h"

namespace infer::cpu {

/// The right-hand matrix of a product as the kernels read it: panels of neighbouring columns, each
/// one dense from its first row to its last. The last may be narrower, and is padded with zeros to
/// whole vectors. The layout depends on the matrix alone, so one copy serves every input shape.
struct Panels {
  /// The elements are float32, or 16-bit floats that are widened as they are read, or words.
  Panels(int64_t rows, int64_t total_columns, DType stored = DType::F32,
         int64_t widest = panel_width());

  int64_t count() const { return ceil_div(columns, width); }
  int64_t columns_in(int64_t panel) const { return std::min(width, columns - panel * width); }
  int64_t step_in(int64_t panel) const { return round_up(columns_in(panel), lanes); }
  int64_t offset_of(int64_t panel) const { return panel * depth * width; }
  const std::byte* at(const void* packed, int64_t offset) const {
    return static_cast<const std::byte*>(packed) + offset * size_of(dtype);
  }
  int64_t floats() const { return checked_mul(depth, round_up(columns, lanes)); }

  int64_t depth;
  int64_t columns;
  int64_t width;
  int64_t lanes;
  DType dtype;
};

/// Packs matrices of one shape and strides. The last axis is the columns, and all the others
/// together are the rows.
class Packer {
 public:
  Packer(const Shape& shape, const Shape& strides, DType dtype = DType::F32,
         int64_t width = panel_width());

  const Panels& panels() const { return panels_; }
  void pack_panel(int64_t panel, void* packed, const void* matrix) const;
  /// On this thread.
  void pack(void* packed, const void* matrix) const;
  void pack(const Threads& threads, void* packed, const void* matrix) const;

 private:
  Panels panels_;
  int64_t column_stride_;
  StridedCopy full_panel_;
  StridedCopy last_panel_;
};

/// The constant with its axes in this order, as a view that does not depend on its rank.
Constant as_matrix(Constant constant, const Permutation& order);
/// Gives a convolution's filters a row for each element that a channels-last window reads.
Permutation filter_order(int rank);

/// A weight in panels.
class PackedMatrix final : public WeightForm {
 public:
  PackedMatrix(const Tensor& matrix, const Threads& threads, int64_t width = panel_width());

  /// The constant, packed, with its axes in this order.
  static std::shared_ptr<const PackedMatrix> of(const Constant& constant, const Permutation& order,
                                                const Threads& threads,
                                                int64_t width = panel_width());
  static std::shared_ptr<const PackedMatrix> of_filters(const Constant& filters,
                                                        const Threads& threads);

  const Panels& panels() const { return panels_; }
  const void* data() const { return packed_.data(); }
  bool is_lossless() const override { return true; }
  void restore(const Tensor& values) const override;

 private:
  Panels panels_;
  Tensor packed_;
};

}  // namespace infer::cpu
