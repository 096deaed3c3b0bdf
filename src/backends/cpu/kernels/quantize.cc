#include "ops/quantize.h"

#include "backends/cpu/kernel_table.h"
#include "backends/cpu/simd/convert.h"

namespace infer::cpu {
namespace {

struct Quantizer {
  /// Nothing, unless the site is `quantize` as the optimizer leaves it, to bytes and with one
  /// constant scale and zero.
  static std::optional<Quantizer> of(const Site& site) {
    const auto* fused = site.op.as<Fused>();
    if (!fused || !site.is_f32() || (fused->dtype != DType::U8 && fused->dtype != DType::I8)) {
      return std::nullopt;
    }
    const Expression& expression = fused->expression;
    const int input = expression.code[0].operands[0];
    int running = input;
    int next = 0;
    // If `fn` is what happens next, moves past it and returns its other operand.
    const auto take = [&](Fn fn) -> std::optional<double> {
      if (next == std::ssize(expression.code)) return std::nullopt;
      const auto& [op, operands] = expression.code[next];
      if (op.fn != fn || operands[0] != running) return std::nullopt;
      std::optional<double> number = 0;
      if (operands.size() > 1) {
        number = operands[1] < expression.input_count ? site.inputs[operands[1]].uniform()
                                                      : std::nullopt;
      }
      if (number) running = expression.input_count + next++;
      return number;
    };
    const auto [low, high] = bounds_of(fused->dtype).value();
    const std::optional<double> scale = take(Fn::Div);
    if (!scale || !take(Fn::Round)) return std::nullopt;
    const std::optional<double> least = take(Fn::Max);
    const std::optional<double> greatest = take(Fn::Min);
    const double zero = take(Fn::Add).value_or(0);
    if (least != low - zero || greatest != high - zero || !take(Fn::Cast) ||
        running != expression.result() ||
        site.inputs[input].shape() != site.op.infer(site.inputs)[0].shape) {
      return std::nullopt;
    }
    return Quantizer{input, static_cast<float>(*scale), static_cast<float>(zero), fused->dtype};
  }

  int input;
  float scale;
  float zero;
  DType dtype;
};

/// The commonest long expression, in one loop.
class QuantizeKernel final : public Kernel {
 public:
  static bool accepts(const Site& site) { return Quantizer::of(site).has_value(); }

  explicit QuantizeKernel(const Site& site)
      : threads_(site.threads), quantizer_(Quantizer::of(site).value()) {}

  std::string name() const override { return "quantize"; }

  Launch bind(const BoundOperands& operands) const override {
    return {[this, count = volume(operands.outputs[0])](const Frame& frame) {
      threads_.for_ranges(count, 1, [&](int64_t first, int64_t last, int) {
        const auto& [input, scale, zero, dtype] = quantizer_;
        quantize_row(pointer<float>(frame.inputs[input]) + first, last - first, scale, zero,
                     pointer(frame.outputs[0]) + first, dtype);
      });
    }};
  }

 private:
  Threads threads_;
  Quantizer quantizer_;
};

}  // namespace

const KernelType kQuantize = KernelType::of<QuantizeKernel>();

}  // namespace infer::cpu
