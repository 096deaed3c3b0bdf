#include "ops/linear_attention.h"

#include "backends/cpu/kernel_table.h"
#include "backends/cpu/simd/rows.h"
#include "core/job.h"

namespace infer::cpu {
namespace {

struct VectorRows {
  static constexpr auto scale = scale_row;
  static constexpr auto add_scaled = add_scaled_row;
  void poll() const {
    if (worker == 0) poll_cancellation();
  }

  int worker;
};

/// A task is one key head, whose state stays in the cache.
class LinearAttentionKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) { return site.op.as<LinearAttention>() && site.is_f32(); }

  explicit LinearAttentionKernel(const Site& site) : threads_(site.threads) {}

  std::string name() const override { return "rows"; }

  Launch bind(const BoundOperands& operands) const override {
    using enum LinearAttention::Operand;
    const Shape keys = operands.inputs[kKeys].shape;
    const Shape output = operands.outputs[0];
    Scratch scratch;
    const Scratch::Part written = scratch.add(output[3], threads_.count());
    const auto run = [=, this](const Frame& frame) {
      const auto input = [&](int index) { return pointer<float>(frame.inputs[index]); };
      threads_.for_each(keys[0] * keys[2], [&](int64_t task, int worker) {
        const LinearAttentionHead<float> head{
            .key_shape = keys,
            .group = output[2] / keys[2],
            .width = output[3],
            .queries = input(kQueries),
            .keys = input(kKeys),
            .values = input(kValues),
            .decay = input(kDecay),
            .rates = frame.inputs.size() > kRates ? input(kRates) : nullptr,
            .state = pointer<float>(frame.outputs[1]),
            .output = pointer<float>(frame.outputs[0]),
            .written = written.in(frame, worker)};
        const int64_t floats = keys[3] * output[3];
        std::copy_n(input(kState) + task * floats, floats, head.state + task * floats);
        head.run(task / keys[2], task % keys[2], VectorRows{worker});
      });
    };
    return {run, scratch.bytes()};
  }

 private:
  Threads threads_;
};

}  // namespace

const KernelType kLinearAttention = KernelType::of<LinearAttentionKernel>();

}  // namespace infer::cpu
