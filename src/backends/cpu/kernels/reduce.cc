#include "backends/cpu/kernel_table.h"
#include "backends/cpu/simd/rows.h"

namespace infer::cpu {
namespace {

/// Reduces neighbouring axes.
class ReduceKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) {
    const auto* op = site.op.as<Reduce>();
    return op && site.is_f32() && op->axes == axis_range(op->axes.front(), op->axes.back() + 1);
  }

  explicit ReduceKernel(const Site& site) : threads_(site.threads), op_(*site.op.as<Reduce>()) {}

  std::string name() const override { return "rows"; }

  Launch bind(const BoundOperands& operands) const override {
    const int64_t outer = AroundAxis(operands.outputs[0], op_.axes.front()).outer;
    const int64_t inner = volume(operands.outputs[0]) / outer;
    const int64_t length = volume(operands.inputs[0].shape) / (outer * inner);
    constexpr int64_t kStrip = 32;
    const int64_t strips = ceil_div(inner, kStrip);
    return {[=, this](const Frame& frame) {
      const float* const x = pointer<float>(frame.inputs[0]);
      float* const y = pointer<float>(frame.outputs[0]);
      threads_.for_ranges(
          outer * strips, length * std::min(inner, kStrip), [&](int64_t first, int64_t last, int) {
            for (int64_t item = first; item < last; ++item) {
              if (inner == 1) {
                y[item] = reduce_row(op_.kind, x + item * length, length);
                continue;
              }
              const int64_t plane = item / strips;
              const int64_t column = item % strips * kStrip;
              reduce_columns(op_.kind, x + plane * length * inner + column, length, inner,
                             std::min(kStrip, inner - column), y + plane * inner + column);
            }
          });
    }};
  }

 private:
  Threads threads_;
  Reduce op_;
};

}  // namespace

const KernelType kReduce = KernelType::of<ReduceKernel>();

}  // namespace infer::cpu
