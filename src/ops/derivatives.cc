#include <numbers>

#include "ops/elementwise.h"
#include "ops/reduce.h"

// The gradients of the element-wise functions.
namespace infer {
namespace {

Value square(Value x) { return x * x; }

/// The derivative at `x` of a function of one operand, whose value there is `y`.
Value slope(Fn fn, Value x, Value y) {
  const auto bell = [](Value at) { return exp(-square(at)) * std::numbers::inv_sqrtpi; };
  switch (fn) {
    case Fn::Neg: return scalar_like(x, -1);
    case Fn::Abs: return apply(Fn::Sign, {x});
    case Fn::Sign:
    case Fn::Floor:
    case Fn::Ceil:
    case Fn::Round: return scalar_like(x, 0);
    case Fn::Sqrt: return 0.5 / y;
    case Fn::Exp: return y;
    case Fn::Log: return 1 / x;
    case Fn::Erf: return bell(x) * 2;
    case Fn::Sin: return apply(Fn::Cos, {x});
    case Fn::Cos: return -apply(Fn::Sin, {x});
    case Fn::Tan: return square(y) + 1;
    case Fn::Asin: return 1 / sqrt(1 - square(x));
    case Fn::Acos: return -1 / sqrt(1 - square(x));
    case Fn::Atan: return 1 / (square(x) + 1);
    case Fn::Sinh: return apply(Fn::Cosh, {x});
    case Fn::Cosh: return apply(Fn::Sinh, {x});
    case Fn::Tanh: return 1 - square(y);
    case Fn::Asinh: return 1 / sqrt(square(x) + 1);
    case Fn::Acosh: return 1 / sqrt(square(x) - 1);
    case Fn::Atanh: return 1 / (1 - square(x));
    case Fn::Sigmoid: return y * (1 - y);
    case Fn::Softplus: return apply(Fn::Sigmoid, {x});
    case Fn::Gelu: {
      const Value scaled = x / std::numbers::sqrt2;
      return (apply(Fn::Erf, {scaled}) + 1) * 0.5 + scaled * bell(scaled);
    }
    case Fn::GeluTanh: {
      constexpr double kScale = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
      const Value cubic = square(x) * 0.044715;
      const Value gate = apply(Fn::Sigmoid, {x * (cubic + 1) * kScale});
      return gate + y * (1 - gate) * (cubic * 3 + 1) * kScale;
    }
    case Fn::Silu: {
      const Value gate = apply(Fn::Sigmoid, {x});
      return gate + y * (1 - gate);
    }
    case Fn::HardSwish: {
      const Value is_straight = apply(Fn::LessOrEqual, {scalar_like(x, 3), apply(Fn::Abs, {x})});
      return where(is_straight, clamp(x, 0, 1), x / 3 + 0.5);
    }
    default: return {};
  }
}

/// In the shape of the result, for a function of two operands.
Value share_of_operand(Fn fn, const Backward& back) {
  const auto& [inputs, index, y, gradient] = back;
  const Value a = inputs[0];
  const Value b = inputs[1];
  const bool is_first = index == 0;
  const Value zero = scalar_like(y, 0);
  const auto one_for_zero = [&](Value tested, Value x) {
    return where(apply(Fn::Equal, {tested, zero}), scalar_like(y, 1), x);
  };
  switch (fn) {
    case Fn::Add: return gradient;
    case Fn::Sub: return is_first ? gradient : -gradient;
    case Fn::Mul: return gradient * inputs[1 - index];
    case Fn::Div: return is_first ? gradient / b : -gradient * y / b;
    case Fn::Mod:
    case Fn::Remainder: return is_first ? gradient : gradient * ((y - a) / b);
    case Fn::Pow:
      // x^0 and 0^x are flat, where the formulas would multiply zero by infinity.
      return gradient * (is_first ? b * apply(Fn::Pow, {a, one_for_zero(b, b - 1)})
                                  : y * log(one_for_zero(a, a)));
    case Fn::Min:
    case Fn::Max: {
      // A tie goes to the second, so that a ReLU is flat at zero.
      const Value second_wins =
          fn == Fn::Max ? apply(Fn::LessOrEqual, {a, b}) : apply(Fn::LessOrEqual, {b, a});
      return is_first ? where(second_wins, zero, gradient) : where(second_wins, gradient, zero);
    }
    case Fn::Prelu: {
      const Value leaks = apply(Fn::LessOrEqual, {a, zero});
      return is_first ? where(leaks, gradient * b, gradient) : where(leaks, gradient * a, zero);
    }
    default: return {};
  }
}

}  // namespace

Value Elementwise::gradient(const Backward& back) const {
  const Value x = back.input();
  if (fn == Fn::Cast) return cast(back.gradient, x.dtype());
  if (back.inputs.size() == 1) {
    const Value factor = slope(fn, x, back.result);
    return factor ? back.gradient * factor : Value();
  }
  if (fn == Fn::Where) {
    const auto branch = [&](int index) {
      return index == back.index ? back.gradient : scalar_like(x, 0);
    };
    return sum_to(where(back.inputs[0], branch(1), branch(2)), x.shape());
  }
  const Value share = share_of_operand(fn, back);
  return share ? sum_to(share, x.shape()) : Value();
}

}  // namespace infer
