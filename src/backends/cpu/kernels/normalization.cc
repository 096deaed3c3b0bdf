#include "backends/cpu/kernel_table.h"
#include "backends/cpu/simd/rows.h"
#include "ops/layer_norm.h"
#include "ops/softmax.h"

namespace infer::cpu {
namespace {

template <class T>
bool is_along_last_axis(const Site& site) {
  const T* op = site.op.as<T>();
  return op && op->axis == site.inputs[0].rank() - 1 && site.is_f32();
}

class LayerNormKernel final : public Kernel {
 public:
  static constexpr bool kHasEpilogue = true;
  static bool accepts(const Site& site) { return is_along_last_axis<LayerNorm>(site); }

  explicit LayerNormKernel(const Site& site)
      : threads_(site.threads), epilogue_(site.epilogue()), op_(*site.op.as<LayerNorm>()) {}

  std::string name() const override { return "rows"; }

  Launch bind(const BoundOperands& operands) const override {
    return {[this, around = AroundAxis(operands.outputs[0], op_.axis)](const Frame& frame) {
      const BoundEpilogue epilogue(epilogue_, frame, around.length);
      const Result result{pointer<float>(frame.outputs[0]), around.length, &epilogue};
      threads_.for_ranges(around.outer, 2 * around.length, [&](int64_t first, int64_t last, int) {
        for (int64_t row = first; row < last; ++row) {
          normalize_row(pointer<float>(frame.inputs[0]) + row * around.length, around.length,
                        static_cast<float>(op_.epsilon), op_.centers, result, row);
        }
      });
    }};
  }

 private:
  Threads threads_;
  Epilogue epilogue_;
  LayerNorm op_;
};

class SoftmaxKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) { return is_along_last_axis<Softmax>(site); }

  explicit SoftmaxKernel(const Site& site) : threads_(site.threads) {}

  std::string name() const override { return "rows"; }

  Launch bind(const BoundOperands& operands) const override {
    const int64_t length = operands.outputs[0].back();
    return {[this, length, rows = volume(operands.outputs[0]) / length](const Frame& frame) {
      threads_.for_ranges(rows, 4 * length + 32, [&](int64_t first, int64_t last, int) {
        for (int64_t row = first; row < last; ++row) {
          float* const to = pointer<float>(frame.outputs[0]) + row * length;
          const float sum = exponentiate_row(pointer<float>(frame.inputs[0]) + row * length, length,
                                             1, nullptr, to);
          scale_row(to, length, 1 / sum, to);
        }
      });
    }};
  }

 private:
  Threads threads_;
};

}  // namespace

const KernelType kLayerNorm = KernelType::of<LayerNormKernel>();
const KernelType kSoftmax = KernelType::of<SoftmaxKernel>();

}  // namespace infer::cpu
