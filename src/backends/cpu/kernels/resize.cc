#include "ops/resize.h"

#include "backends/cpu/kernel_table.h"
#include "backends/cpu/simd/rows.h"

namespace infer::cpu {
namespace {

class ResizeKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) { return site.op.as<Resize>() && site.is_f32(); }

  explicit ResizeKernel(const Site& site) : threads_(site.threads), op_(*site.op.as<Resize>()) {}

  std::string name() const override { return "rows"; }

  Launch bind(const BoundOperands& operands) const override {
    const AroundAxis from(operands.inputs[0].shape, op_.axis);
    const int64_t length = operands.outputs[0][op_.axis];
    return {[this, from, length, table = op_.resampling(from.length, length)](const Frame& frame) {
      threads_.for_ranges(
          from.outer * length, from.inner * table.taps, [&](int64_t first, int64_t last, int) {
            const float* plane =
                pointer<float>(frame.inputs[0]) + first / length * from.length * from.inner;
            for (int64_t row = first, at = first % length; row < last; ++row) {
              resample(table, at, plane, from.inner,
                       pointer<float>(frame.outputs[0]) + row * from.inner);
              if (++at < length) continue;
              at = 0;
              plane += from.length * from.inner;
            }
          });
    }};
  }

 private:
  void resample(const Resampling& table, int64_t at, const float* plane, int64_t inner,
                float* to) const {
    const int64_t* const sources = &table.sources[at * table.taps];
    const double* const weights = &table.weights[at * table.taps];
    if (table.is_outside[at]) {
      std::fill_n(to, inner, static_cast<float>(op_.outside_value));
    } else if (inner == 1) {
      double sum = 0;
      for (int64_t tap = 0; tap < table.taps; ++tap) sum += weights[tap] * plane[sources[tap]];
      *to = static_cast<float>(sum);
    } else {
      for (int64_t tap = 0; tap < table.taps; ++tap) {
        (tap == 0 ? scale_row : add_scaled_row)(plane + sources[tap] * inner, inner,
                                                static_cast<float>(weights[tap]), to);
      }
    }
  }

  Threads threads_;
  Resize op_;
};

}  // namespace

const KernelType kResize = KernelType::of<ResizeKernel>();

}  // namespace infer::cpu
