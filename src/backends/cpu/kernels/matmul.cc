#include "ops/matmul.h"

#include "backends/cpu/gemm.h"
#include "backends/cpu/kernel_table.h"
#include "backends/cpu/result_rows.h"

namespace infer::cpu {
namespace {

/// The offset of every element of a strided array, in row-major order.
Shape list_offsets(const Shape& shape, const Shape& strides) {
  Shape offsets(volume(shape));
  RowWalk(shape, {strides}).list_offsets(0, offsets);
  return offsets;
}

Shape without_last(const Shape& values, int count) {
  return {values.begin(), values.end() - count};
}

class MatMulKernel final : public Kernel {
 public:
  static constexpr bool kHasEpilogue = true;
  static bool accepts(const Site& site) { return site.op.as<MatMul>() && site.is_f32(); }

  explicit MatMulKernel(const Site& site) : threads_(site.threads), epilogue_(site.epilogue()) {
    const Value right = site.inputs[1];
    if (right.constant() && product(right.shape()) == right.size(-2) * right.size(-1)) {
      weights_ = PackedMatrix::of(*right.constant(), Permutation::identity(right.rank()), threads_,
                                  {.is_for_gemm = true});
    }
  }

  std::string name() const override { return weights_ ? "gemm" : "gemm, packing"; }
  bool holds(int input) const override { return input == 1 && weights_; }
  bool reads(int input, const Layout& layout) const override {
    return input == 1 ||
           (input == 0 && layout.is_dense_along(static_cast<int>(layout.shape.size()) - 1));
  }
  bool writes(const Layout& layout) const override { return has_even_rows(layout); }

  Launch bind(const BoundOperands& operands) const override {
    const Strided& left = operands.inputs[0];
    const Strided& right = operands.inputs[1];
    const Shape& shape = operands.outputs[0];
    const Panels panels(left.shape.back(), shape.back());
    const LeftRows rows{without_last(shape, 1),
                        without_last(broadcast_strides(left.shape, left.strides), 1),
                        {{0, panels.depth}}};
    const ResultRows result(epilogue_, operands);
    Scratch scratch;
    if (weights_) {
      Gemm gemm(threads_, rows, *weights_, scratch);
      Launch launch{.scratch_bytes = scratch.bytes(),
                    .method = gemm.method(),
                    .overwritable_inputs = gemm.overwritable_inputs(epilogue_)};
      launch.run = [this, gemm = std::move(gemm), result](const Frame& frame) {
        gemm.run(pointer<float>(frame.inputs[0]), weights_->data(), result.in(frame), frame);
      };
      return launch;
    }

    // Each distinct right matrix is packed once, however many batches share it.
    const Shape distinct = without_last(right.shape, 2);
    const Shape sources = list_offsets(distinct, without_last(right.strides, 2));
    Shape packed_strides = broadcast_strides(distinct, row_major_strides(distinct));
    for (int64_t& stride : packed_strides) stride *= panels.floats();
    const Gemm gemm(
        threads_, rows, panels,
        sources.size() == 1 ? Shape{0} : list_offsets(without_last(shape, 2), packed_strides));
    const Packer packer({panels.depth, panels.columns},
                        {right.strides.end() - 2, right.strides.end()});
    const Scratch::Part packed = scratch.add(checked_mul(panels.floats(), std::ssize(sources)));
    const auto run = [=, this](const Frame& frame) {
      threads_.for_ranges(std::ssize(sources) * panels.count(), panels.depth * panels.width,
                          [&](int64_t first, int64_t last, int) {
                            for (int64_t item = first; item < last; ++item) {
                              const int64_t matrix = item / panels.count();
                              packer.pack_panel(item % panels.count(),
                                                packed.in(frame) + matrix * panels.floats(),
                                                pointer<float>(frame.inputs[1]) + sources[matrix]);
                            }
                          });
      gemm.run(pointer<float>(frame.inputs[0]), packed.in(frame), result.in(frame), frame);
    };
    return {run, scratch.bytes()};
  }

 private:
  Threads threads_;
  Epilogue epilogue_;
  std::shared_ptr<const PackedMatrix> weights_;
};

}  // namespace

const KernelType kMatMul = KernelType::of<MatMulKernel>();

}  // namespace infer::cpu
