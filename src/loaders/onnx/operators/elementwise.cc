#include "ops/elementwise.h"

#include <limits>

#include "loaders/onnx/operator_table.h"
#include "loaders/onnx/operators/casts.h"
#include "ops/checks.h"
#include "ops/strings.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

template <Fn kFn>
Values unary(Importer& in) {
  return {apply(kFn, {in.input(0)})};
}

/// Before opset 7, the second input's axes could start at any axis of the first.
Value second_operand(const Importer& in, std::optional<int64_t> old_axis) {
  const Value b = in.input(1);
  if (in.opset() >= 7 || !old_axis) return b;
  const int rank = in.input(0).rank();
  Dims shape = b.shape();
  shape.resize(std::max(rank - normalize_axis(*old_axis, rank), b.rank()), 1);
  return reshape(b, shape);
}

template <Fn kFn>
Values binary(Importer& in) {
  return {apply(kFn, {in.input(0), second_operand(in, in.find<int64_t>("axis"))})};
}

template <Fn kFn>
Values swapped(Importer& in) {
  return {apply(kFn, {second_operand(in, in.find<int64_t>("axis")), in.input(0)})};
}

template <Fn kFn>
Values variadic(Importer& in) {
  Value total = in.input(0);
  for (int index = 1; index < in.input_count(); ++index) {
    total = apply(kFn, {total, in.input(index)});
  }
  return {total};
}

Values mean(Importer& in) { return {variadic<Fn::Add>(in)[0] / in.input_count()}; }
Values reciprocal(Importer& in) { return {1 / in.input(0)}; }
Values mod(Importer& in) {
  return in.flag("fmod") ? binary<Fn::Remainder>(in) : binary<Fn::Mod>(in);
}

Values equal(Importer& in) {
  if (in.input(0).dtype() == DType::String) return {equal_strings(in.input(0), in.input(1))};
  return binary<Fn::Equal>(in);
}

Values where_(Importer& in) {
  const auto choose = in.input(1).dtype() == DType::String ? where_strings : where;
  return {choose(in.input(0), in.input(1), in.input(2))};
}

Values pow(Importer& in) {
  const Value base = in.input(0);
  const Value exponent = second_operand(in, in.find<int64_t>("axis"));
  const bool is_narrowing = is_integer(base.dtype()) && is_float(exponent.dtype());
  const DType common = is_narrowing ? DType::F64 : base.dtype();
  return {cast(apply(Fn::Pow, {cast(base, common), cast(exponent, common)}), base.dtype())};
}

Values cast_to(const Importer& in, DType to) {
  const Value x = in.input(0);
  const bool is_text = to == DType::String || x.dtype() == DType::String;
  return {is_text ? cast_text(x, to) : cast_numbers(in, x, to)};
}

Values cast_(Importer& in) {
  const auto to = in.dtype("to");
  if (!to) fail("the attribute \"to\" is missing");
  return cast_to(in, *to);
}

Values cast_like(Importer& in) { return cast_to(in, in.input(1).dtype()); }

Values clip(Importer& in) {
  Value x = in.input(0);
  if (in.opset() < 11) {
    constexpr float kLargest = std::numeric_limits<float>::max();
    return {clamp(x, in.number("min", -kLargest), in.number("max", kLargest))};
  }
  if (const Value low = in.optional_input(1)) x = apply(Fn::Max, {x, reshape(low, {})});
  if (const Value high = in.optional_input(2)) x = apply(Fn::Min, {x, reshape(high, {})});
  return {x};
}

Values relu(Importer& in) { return {apply(Fn::Max, in.input(0), 0)}; }
Values leaky_relu(Importer& in) {
  return {apply(Fn::Prelu, in.input(0), in.number("alpha", 0.01F))};
}

Values hard_sigmoid(Importer& in) {
  return {clamp(in.input(0) * in.number("alpha", 0.2F) + in.number("beta", 0.5F), 0, 1)};
}

Values gelu(Importer& in) {
  const Fn fn = in.choice<Fn>("approximate", {{"none", Fn::Gelu}, {"tanh", Fn::GeluTanh}});
  return {apply(fn, {in.input(0)})};
}

Values prelu(Importer& in) {
  const Value x = in.input(0);
  return {apply(Fn::Prelu, {x, second_operand(in, x.rank() > 1 ? 1 : std::optional<int64_t>())})};
}

Values is_inf(Importer& in) {
  require_float(in.input(0));
  const Value x = at_least_f32(in.input(0));
  const bool negative = in.flag("detect_negative", true);
  const bool positive = in.flag("detect_positive", true);
  if (!negative && !positive) return {broadcast_to(in.constant(Tensor::scalar(false)), x.shape())};
  const Value tested = !negative ? x : !positive ? -x : apply(Fn::Abs, {x});
  return {apply(Fn::Equal, tested, std::numeric_limits<double>::infinity())};
}

}  // namespace

Operators elementwise_operators() {
  return {
      {"Abs", 1, unary<Fn::Abs>},
      {"Acos", 7, unary<Fn::Acos>},
      {"Acosh", 9, unary<Fn::Acosh>},
      {"Add", 1, binary<Fn::Add>},
      {"And", 1, binary<Fn::And>},
      {"Asin", 7, unary<Fn::Asin>},
      {"Asinh", 9, unary<Fn::Asinh>},
      {"Atan", 7, unary<Fn::Atan>},
      {"Atanh", 9, unary<Fn::Atanh>},
      {"Cast", 1, cast_},
      {"CastLike", 15, cast_like},
      {"Ceil", 1, unary<Fn::Ceil>},
      {"Clip", 1, clip},
      {"Cos", 7, unary<Fn::Cos>},
      {"Cosh", 9, unary<Fn::Cosh>},
      {"Div", 1, binary<Fn::Div>},
      {"Equal", 1, equal},
      {"Erf", 9, unary<Fn::Erf>},
      {"Exp", 1, unary<Fn::Exp>},
      {"Floor", 1, unary<Fn::Floor>},
      {"Gelu", 20, gelu},
      {"Greater", 1, swapped<Fn::Less>},
      {"GreaterOrEqual", 12, swapped<Fn::LessOrEqual>},
      {"HardSigmoid", 1, hard_sigmoid},
      {"HardSwish", 14, unary<Fn::HardSwish>},
      {"IsInf", 10, is_inf},
      {"IsNaN", 9, unary<Fn::IsNaN>},
      {"LeakyRelu", 1, leaky_relu},
      {"Less", 1, binary<Fn::Less>},
      {"LessOrEqual", 12, binary<Fn::LessOrEqual>},
      {"Log", 1, unary<Fn::Log>},
      {"Max", 1, variadic<Fn::Max>},
      {"Mean", 1, mean},
      {"Min", 1, variadic<Fn::Min>},
      {"Mod", 10, mod},
      {"Mul", 1, binary<Fn::Mul>},
      {"Neg", 1, unary<Fn::Neg>},
      {"Not", 1, unary<Fn::Not>},
      {"Or", 1, binary<Fn::Or>},
      {"Pow", 1, pow},
      {"PRelu", 1, prelu},
      {"Reciprocal", 1, reciprocal},
      {"Relu", 1, relu},
      {"Round", 11, unary<Fn::Round>},
      {"Sigmoid", 1, unary<Fn::Sigmoid>},
      {"Sign", 9, unary<Fn::Sign>},
      {"Sin", 7, unary<Fn::Sin>},
      {"Sinh", 9, unary<Fn::Sinh>},
      {"Softplus", 1, unary<Fn::Softplus>},
      {"Sqrt", 1, unary<Fn::Sqrt>},
      {"Sub", 1, binary<Fn::Sub>},
      {"Sum", 1, variadic<Fn::Add>},
      {"Tan", 7, unary<Fn::Tan>},
      {"Tanh", 1, unary<Fn::Tanh>},
      {"Where", 9, where_},
      {"Xor", 1, binary<Fn::Xor>},
  };
}

}  // namespace infer::onnx
