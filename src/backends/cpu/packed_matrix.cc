#include "backends/cpu/packed_matrix.h"

#include <cmath>

#include "backends/cpu/pairing.h"
#include "backends/cpu/simd/convert.h"

namespace infer::cpu {
namespace {

Panels panels_of(const Shape& shape, DType dtype, int64_t width) {
  return {volume({shape.begin(), shape.end() - 1}), shape.back(), dtype, width};
}

/// One panel, as a view with the axes of the matrix.
Strided panel_view(const Panels& panels, int64_t panel, Shape shape) {
  shape.back() = panels.step_in(panel);
  Shape strides = row_major_strides(shape);
  shape.back() = panels.columns_in(panel);
  return {std::move(shape), std::move(strides), panels.offset_of(panel)};
}

StridedCopy panel_copy(const Panels& panels, int64_t panel, const Shape& shape,
                       const Shape& strides) {
  const Strided view = panel_view(panels, panel, shape);
  return {panels.dtype, view.shape, view.strides, strides};
}

}  // namespace

Packer::Packer(const Shape& shape, const Shape& strides, DType dtype, int64_t width)
    : panels_(panels_of(shape, dtype, width)),
      column_stride_(strides.back()),
      full_panel_(panel_copy(panels_, 0, shape, strides)),
      last_panel_(panel_copy(panels_, panels_.count() - 1, shape, strides)) {}

void Packer::pack_panel(int64_t panel, void* packed, const void* matrix) const {
  write_panel(panel, static_cast<std::byte*>(packed) + panels_.bytes(panels_.offset_of(panel)),
              matrix);
}

void Packer::write_panel(int64_t panel, void* to, const void* matrix) const {
  const auto size = static_cast<int64_t>(size_of(panels_.dtype));
  if (panels_.columns_in(panel) != panels_.step_in(panel)) {
    std::fill_n(static_cast<std::byte*>(to), panels_.depth * panels_.step_in(panel) * size,
                std::byte{0});
  }
  const StridedCopy& copy = panel + 1 < panels_.count() ? full_panel_ : last_panel_;
  copy.run(to,
           static_cast<const std::byte*>(matrix) + panel * panels_.width * column_stride_ * size);
}

void Packer::pack(void* packed, const void* matrix) const {
  for (int64_t panel = 0; panel < panels_.count(); ++panel) pack_panel(panel, packed, matrix);
}

void Packer::pack(const Threads& threads, void* packed, const void* matrix) const {
  threads.for_ranges(panels_.count(), panels_.depth * panels_.width,
                     [&](int64_t first, int64_t last, int) {
                       for (int64_t panel = first; panel < last; ++panel) {
                         pack_panel(panel, packed, matrix);
                       }
                     });
}

Packing Packing::in_groups(int64_t columns, int64_t groups) {
  Packing packing{.groups = groups};
  while (columns / groups % packing.width != 0) --packing.width;
  return packing;
}

PackedMatrix::PackedMatrix(const Tensor& matrix, const Threads& threads, Packing packing)
    : panels_(panels_of(matrix.shape(), matrix.dtype(), packing.width)) {
  panels_.groups = packing.groups;
  const Packer packer(matrix.shape(), matrix.strides(), matrix.dtype(), packing.width);
  if (packing.is_for_gemm) {
    coded_ = CodedPanels::encode(threads, panels_, [&](int64_t panel, void* to) {
      packer.write_panel(panel, to, matrix.data());
    });
  }
  if (coded_) {
    panels_.dtype = DType::F32;
    panels_.bits = CodedPanels::kBits;
  } else {
    packed_ = Tensor::uninitialized(matrix.dtype(), {panels_.floats()});
    packer.pack(threads, packed_.mutable_data(), matrix.data());
  }
  is_whole_ = is_float(panels_.dtype) && holds_whole_numbers();
  is_to_be_measured_ = !is_whole_ && packing.groups == 1 && Pairing::gain(panels_) > 1;
  if (packing.is_for_gemm && matrix.dtype() == DType::F32 && balance(threads)) {
    is_balanced_ = true;
    balance_->apply(threads, packed_.mutable_values<float>().data());
  }
}

const void* PackedMatrix::read(int64_t panel, int64_t first_row, int64_t depth) const {
  if (coded_) return coded_->decoded(panel, first_row, depth);
  return panels_.at(data(), panels_.offset_of(panel) + first_row * panels_.step_in(panel));
}

bool PackedMatrix::holds_whole_numbers() const {
  std::vector<float> floats;
  for (int64_t panel = 0; panel < panels_.count(); ++panel) {
    floats.resize(panels_.step_in(panel));
    for (int64_t row = 0; row < panels_.depth; ++row) {
      to_floats(panels_.dtype, read(panel, row, 1), floats.data(), std::ssize(floats));
      if (std::ranges::any_of(floats, [](float x) { return x != std::rint(x); })) return false;
    }
  }
  return true;
}

Constant as_matrix(Constant constant, const Permutation& order) {
  Strided view{.offset = constant.view.offset};
  for (const int axis : order.order()) {
    // Without its axes of size 1, a matrix is the same view whatever rank it was given.
    if (constant.view.shape[axis] == 1 && axis != order.order().back()) continue;
    view.shape.push_back(constant.view.shape[axis]);
    view.strides.push_back(constant.view.strides[axis]);
  }
  constant.view = std::move(view);
  return constant;
}

Permutation filter_order(int rank) {
  return Permutation::move(rank, 1, -1).then(Permutation::move(rank, 0, -1));
}

std::shared_ptr<const PackedMatrix> PackedMatrix::of(const Constant& constant,
                                                     const Permutation& order,
                                                     const Threads& threads, Packing packing) {
  return as_matrix(constant, order)
      .as_stored()
      .form<PackedMatrix>(cat(packing.is_for_gemm ? "gemm " : "", "panels of ", packing.width,
                              " in ", packing.groups),
                          threads, packing);
}

std::shared_ptr<const PackedMatrix> PackedMatrix::of_filters(const Constant& filters,
                                                             const Threads& threads,
                                                             Packing packing) {
  return of(filters, filter_order(static_cast<int>(filters.view.shape.size())), threads, packing);
}

const Balance* PackedMatrix::balance(const Threads& threads) const {
  const std::scoped_lock lock(balance_mutex_);
  if (is_to_be_measured_) {
    balance_ = Balance::measure(threads, panels_, std::bind_front(&PackedMatrix::read, this));
  }
  is_to_be_measured_ = false;
  return balance_ ? &*balance_ : nullptr;
}

void PackedMatrix::restore(const Tensor& values) const {
  const Tensor packed = is_balanced_ ? balance_->undone(packed_) : packed_;
  for (int64_t panel = 0; panel < panels_.count(); ++panel) {
    const auto [shape, strides, offset] = panel_view(panels_, panel, values.shape());
    const Tensor own =
        coded_
            ? Tensor::borrow(read(panel, 0, panels_.depth), DType::F32, shape).cast(values.dtype())
            : packed.view(shape, strides, offset);
    values.slice(values.rank() - 1, panel * panels_.width, panels_.columns_in(panel)).assign(own);
  }
}

}  // namespace infer::cpu
