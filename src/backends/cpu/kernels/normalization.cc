#include "backends/cpu/kernel_table.h"
#include "backends/cpu/simd/columns.h"
#include "backends/cpu/simd/rows.h"
#include "ops/layer_norm.h"
#include "ops/softmax.h"

namespace infer::cpu {
namespace {

void normalize(const LayerNorm& op, const float* x, int64_t length, const Result& result,
               int64_t row) {
  normalize_row(x, length, static_cast<float>(op.epsilon), op.centers, result, row);
}

void normalize(const LayerNorm& op, const Strip& strip, const Result& result) {
  normalize_columns(strip, static_cast<float>(op.epsilon), op.centers, result);
}

void normalize(const Softmax& /*op*/, const float* x, int64_t length, const Result& result,
               int64_t row) {
  float* const weights = result.data + row * result.row_step;
  finish_row(weights, length, 0, 1 / exponentiate_row(x, length, 1, nullptr, weights), result, row);
}

void normalize(const Softmax& /*op*/, const Strip& strip, const Result& result) {
  softmax_columns(strip, result);
}

/// A `LayerNorm` or a `Softmax`, along any axis.
template <class T>
class NormalizationKernel final : public Kernel {
 public:
  static constexpr bool kHasEpilogue = true;
  static bool accepts(const Site& site) { return site.op.as<T>() && site.is_f32(); }

  explicit NormalizationKernel(const Site& site)
      : threads_(site.threads),
        epilogue_(site.epilogue()),
        op_(*site.op.as<T>()),
        is_along_rows_(op_.axis == site.inputs[0].rank() - 1) {}

  std::string name() const override { return is_along_rows_ ? "rows" : "columns"; }

  Launch bind(const BoundOperands& operands) const override {
    const Shape& shape = operands.outputs[0];
    return {
        [this, around = AroundAxis(shape, op_.axis), columns = shape.back()](const Frame& frame) {
          const BoundEpilogue epilogue(epilogue_, frame, columns);
          const Result result{pointer<float>(frame.outputs[0]), columns, &epilogue};
          const float* const x = pointer<float>(frame.inputs[0]);
          is_along_rows_ ? run_rows(x, around, result) : run_columns(x, around, result);
        }};
  }

 private:
  void run_rows(const float* x, const AroundAxis& around, const Result& result) const {
    threads_.for_ranges(around.outer, 2 * around.length + 32,
                        [&](int64_t first, int64_t last, int) {
                          for (int64_t row = first; row < last; ++row)
                            normalize(op_, x + row * around.length, around.length, result, row);
                        });
  }

  void run_columns(const float* x, const AroundAxis& around, const Result& result) const {
    constexpr int64_t kWidth = 16;  // A cache line.
    const int64_t columns = result.row_step;
    const int64_t strips = ceil_div(columns, kWidth);
    const int64_t between = around.inner / columns;
    threads_.for_ranges(
        around.outer * between * strips, 2 * around.length * kWidth,
        [&](int64_t first, int64_t last, int) {
          for (int64_t item = first; item < last; ++item) {
            const int64_t top =
                item / strips / between * around.length * between + item / strips % between;
            const int64_t left = item % strips * kWidth;
            normalize(op_, {x, top, between, around.length, left, std::min(kWidth, columns - left)},
                      result);
          }
        });
  }

  Threads threads_;
  Epilogue epilogue_;
  T op_;
  bool is_along_rows_;
};

}  // namespace

const KernelType kLayerNorm = KernelType::of<NormalizationKernel<LayerNorm>>();
const KernelType kSoftmax = KernelType::of<NormalizationKernel<Softmax>>();

}  // namespace infer::cpu
