#include "loaders/onnx/operator_table.h"
#include "ops/checks.h"
#include "ops/elementwise.h"

// Activations that are a few element-wise steps, which fusion joins again.
namespace infer::onnx {
namespace {

/// Narrow floats would lose digits at each step, so they are widened for the whole.
template <Value (*kFormula)(const Importer&, Value)>
Values activation(Importer& in) {
  const Value x = in.input(0);
  require_float(x);
  return {cast(kFormula(in, at_least_f32(x)), x.dtype())};
}

Value below_zero(Value x, Value replacement) {
  return where(apply(Fn::Less, x, 0), replacement, x);
}

Value elu(const Importer& in, Value x) {
  return below_zero(x, (exp(x) - 1) * in.number("alpha", 1));
}

Value selu(const Importer& in, Value x) {
  return below_zero(x, (exp(x) - 1) * in.number("alpha", 1.6732632F)) *
         in.number("gamma", 1.050701F);
}

Value celu(const Importer& in, Value x) {
  const double alpha = in.number("alpha", 1);
  return below_zero(x, (exp(x / alpha) - 1) * alpha);
}

Value mish(const Importer& /*in*/, Value x) {
  return x * apply(Fn::Tanh, {apply(Fn::Softplus, {x})});
}

Value softsign(const Importer& /*in*/, Value x) { return x / (apply(Fn::Abs, {x}) + 1); }

Value swish(const Importer& in, Value x) {
  const double alpha = in.number("alpha", 1);
  return alpha == 1 ? apply(Fn::Silu, {x}) : x * apply(Fn::Sigmoid, {x * alpha});
}

Value thresholded_relu(const Importer& in, Value x) {
  return where(apply(Fn::LessOrEqual, x, in.number("alpha", 1)), scalar_like(x, 0), x);
}

Values shrink(Importer& in) {
  const DType dtype = in.input(0).dtype();
  const Value x = is_float(dtype) ? at_least_f32(in.input(0)) : cast(in.input(0), DType::F64);
  const double bias = in.number("bias", 0);
  const double threshold = in.number("lambd", 0.5F);
  const Value rest = where(apply(Fn::LessOrEqual, x, threshold), scalar_like(x, 0), x - bias);
  return {cast(where(apply(Fn::Less, x, -threshold), x + bias, rest), dtype)};
}

}  // namespace

Operators activation_operators() {
  return {
      {"Celu", 12, activation<celu>},
      {"Elu", 1, activation<elu>},
      {"Mish", 18, activation<mish>},
      {"Selu", 6, activation<selu>},
      {"Shrink", 9, shrink},
      {"Softsign", 1, activation<softsign>},
      {"Swish", 24, activation<swish>},
      // Exporters wrote it, as an experimental operator, before opset 10 made it standard.
      {"ThresholdedRelu", 1, activation<thresholded_relu>},
  };
}

}  // namespace infer::onnx
