#include "backends/cpu/packed_matrix.h"

#include "backends/cpu/simd/gemm.h"

namespace infer::cpu {
namespace {

Panels panels_of(const Shape& shape) {
  return {volume({shape.begin(), shape.end() - 1}), shape.back()};
}

/// One panel, as a view with the axes of the matrix.
Strided panel_view(const Panels& panels, int64_t panel, Shape shape) {
  shape.back() = panels.step_in(panel);
  Shape strides = row_major_strides(shape);
  shape.back() = panels.columns_in(panel);
  return {std::move(shape), std::move(strides), panels.offset_of(panel)};
}

StridedCopy panel_copy(const Strided& view, const Shape& strides) {
  return {DType::F32, view.shape, view.strides, strides};
}

}  // namespace

Panels::Panels(int64_t rows, int64_t total_columns)
    : depth(rows), columns(total_columns), width(panel_width()), lanes(cpu::lanes()) {}

Packer::Packer(const Shape& shape, const Shape& strides)
    : panels_(panels_of(shape)),
      column_stride_(strides.back()),
      full_panel_(panel_copy(panel_view(panels_, 0, shape), strides)),
      last_panel_(panel_copy(panel_view(panels_, panels_.count() - 1, shape), strides)) {}

void Packer::pack_panel(int64_t panel, float* packed, const float* matrix) const {
  float* const to = packed + panels_.offset_of(panel);
  if (panels_.columns_in(panel) != panels_.step_in(panel))
    std::fill_n(to, panels_.depth * panels_.step_in(panel), 0.0F);
  (panel + 1 < panels_.count() ? full_panel_ : last_panel_)
      .run(to, matrix + panel * panels_.width * column_stride_);
}

void Packer::pack(float* packed, const float* matrix) const {
  for (int64_t panel = 0; panel < panels_.count(); ++panel) pack_panel(panel, packed, matrix);
}

void Packer::pack(const Threads& threads, float* packed, const float* matrix) const {
  threads.for_ranges(panels_.count(), panels_.depth * panels_.width,
                     [&](int64_t first, int64_t last, int) {
                       for (int64_t panel = first; panel < last; ++panel)
                         pack_panel(panel, packed, matrix);
                     });
}

PackedMatrix::PackedMatrix(const Tensor& matrix, const Threads& threads)
    : panels_(panels_of(matrix.shape())),
      packed_(Tensor::uninitialized(DType::F32, {panels_.floats()})) {
  Packer(matrix.shape(), matrix.strides())
      .pack(threads, packed_.mutable_values<float>().data(),
            static_cast<const float*>(matrix.data()));
}

std::shared_ptr<const PackedMatrix> PackedMatrix::of(Constant constant, const Permutation& order,
                                                     const Threads& threads) {
  Strided view{.offset = constant.view.offset};
  for (const int axis : order.order()) {
    // Without its axes of size 1, a matrix is the same view whatever rank it was given.
    if (constant.view.shape[axis] == 1 && axis != order.order().back()) continue;
    view.shape.push_back(constant.view.shape[axis]);
    view.strides.push_back(constant.view.strides[axis]);
  }
  constant.view = std::move(view);
  return constant.form<PackedMatrix>("panels", threads);
}

std::shared_ptr<const PackedMatrix> PackedMatrix::of_filters(const Constant& filters,
                                                             const Threads& threads) {
  const auto rank = static_cast<int>(filters.view.shape.size());
  return of(filters, Permutation::move(rank, 1, -1).then(Permutation::move(rank, 0, -1)), threads);
}

void PackedMatrix::restore(const Tensor& values) const {
  for (int64_t panel = 0; panel < panels_.count(); ++panel) {
    auto [shape, strides, offset] = panel_view(panels_, panel, values.shape());
    values.slice(values.rank() - 1, panel * panels_.width, panels_.columns_in(panel))
        .assign(packed_.view(std::move(shape), std::move(strides), offset));
  }
}

}  // namespace infer::cpu
