#pragma once

#include "core/graph.h"
#include "ops/functions.h"

namespace infer {

/// Applies a function at each position. The inputs have one rank, and broadcast along axes of
/// size 1.
struct Elementwise {
  static constexpr std::string_view kName = "Elementwise";
  static constexpr bool kIsPointwise = true;
  auto fields() const { return std::tie(fn, cast_to); }
  std::string_view name() const { return function_of(fn).name; }
  Facts infer(Inputs inputs) const;
  void evaluate(const Evaluation& call) const;
  Value gradient(const Backward& back) const;
  static Dim flops(Inputs /*inputs*/, const Facts& outputs) { return product(outputs[0].shape); }

  /// Given the type of the last input.
  DType result_type(DType last) const {
    return cast_to.value_or(function_of(fn).yields_bool ? DType::Bool : last);
  }

  Fn fn;
  std::optional<DType> cast_to = {};
};

/// Broadcasts as NumPy does.
Value apply(Fn fn, std::initializer_list<Value> inputs);
Value cast(Value x, DType to);
/// Widens a 16-bit or narrower float, for sums that it could not hold.
inline Value at_least_f32(Value x) { return x.dtype() == DType::F64 ? x : cast(x, DType::F32); }
/// A scalar of the type of `like`, in its graph.
Value scalar_like(Value like, double number);

/// The same, repeated to the shape of `like`.
Value filled_like(Value like, double number);
/// Lets a number stand wherever a value of the other operand's type could.
Value apply(Fn fn, Value x, double number);

inline Value operator-(Value x) { return apply(Fn::Neg, {x}); }
inline Value operator+(Value a, Value b) { return apply(Fn::Add, {a, b}); }
inline Value operator-(Value a, Value b) { return apply(Fn::Sub, {a, b}); }
inline Value operator*(Value a, Value b) { return apply(Fn::Mul, {a, b}); }
inline Value operator/(Value a, Value b) { return apply(Fn::Div, {a, b}); }
inline Value operator+(Value a, double b) { return apply(Fn::Add, a, b); }
inline Value operator-(Value a, double b) { return apply(Fn::Sub, a, b); }
inline Value operator*(Value a, double b) { return apply(Fn::Mul, a, b); }
inline Value operator/(Value a, double b) { return apply(Fn::Div, a, b); }
inline Value operator-(double a, Value b) { return scalar_like(b, a) - b; }
inline Value operator/(double a, Value b) { return scalar_like(b, a) / b; }

inline Value sqrt(Value x) { return apply(Fn::Sqrt, {x}); }
inline Value exp(Value x) { return apply(Fn::Exp, {x}); }
inline Value log(Value x) { return apply(Fn::Log, {x}); }
inline Value where(Value condition, Value a, Value b) {
  return apply(Fn::Where, {condition, a, b});
}
inline Value clamp(Value x, double low, double high) {
  return apply(Fn::Min, apply(Fn::Max, x, low), high);
}

/// The function that computes this value, if an `Elementwise` does.
std::optional<Fn> function_behind(Value value);

}  // namespace infer
