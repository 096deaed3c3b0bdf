#include "backends/cpu/kernel_table.h"
#include "backends/cpu/simd/typed_gemm.h"
#include "ops/matmul.h"

namespace infer::cpu {
namespace {

/// Products of float64 and of wide integers, which classical models and index arithmetic have.
class TypedMatMulKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) {
    if (!site.op.as<MatMul>() || site.inputs[0].fact().is_empty()) return false;
    const DType dtype = site.inputs[0].dtype();
    return dtype != DType::F32 && size_of(dtype) >= 4;
  }

  explicit TypedMatMulKernel(const Site& site)
      : threads_(site.threads), dtype_(site.inputs[0].dtype()) {}

  std::string name() const override { return "typed gemm"; }

  Launch bind(const BoundOperands& operands) const override {
    const Shape& shape = operands.outputs[0];
    const Shape batch(shape.begin(), shape.end() - 2);
    std::vector<RowWalk> walks;
    for (const Strided& input : operands.inputs) {
      walks.push_back({batch, {broadcast_strides(input.shape, row_major_strides(input.shape))}});
    }
    return {[this, walks, matrices = volume(batch), rows = shape[batch.size()],
             depth = operands.inputs[0].shape.back(), columns = shape.back()](const Frame& frame) {
      constexpr int64_t kHeight = 384;
      constexpr int64_t kWidth = TypedProduct::kMostColumns;
      const auto size = static_cast<int64_t>(size_of(dtype_));
      const int64_t down = ceil_div(rows, kHeight);
      const int64_t across = ceil_div(columns, kWidth);
      const auto multiply = [&](int64_t matrix, int64_t top, int64_t left) {
        std::array<int64_t, 2> starts{};
        for (int side = 0; side < 2; ++side) walks[side].list_offsets(matrix, {&starts[side], 1});
        multiply_typed({dtype_, pointer(frame.inputs[0]) + (starts[0] + top * depth) * size,
                        pointer(frame.inputs[1]) + (starts[1] + left) * size,
                        pointer(frame.outputs[0]) + ((matrix * rows + top) * columns + left) * size,
                        std::min(kHeight, rows - top), depth, std::min(kWidth, columns - left),
                        columns});
      };
      threads_.for_ranges(matrices * down * across, std::min(kHeight, rows) * depth * 4,
                          [&](int64_t first, int64_t last, int) {
                            for (int64_t item = first; item < last; ++item) {
                              multiply(item / across / down, item / across % down * kHeight,
                                       item % across * kWidth);
                            }
                          });
    }};
  }

 private:
  Threads threads_;
  DType dtype_;
};

}  // namespace

const KernelType kTypedMatMul = KernelType::of<TypedMatMulKernel>();

}  // namespace infer::cpu
