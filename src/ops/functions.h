#pragma once

#include <cstdint>
#include <string_view>
#include <tuple>

#include "core/dim.h"

namespace infer {

/// The element-wise functions. Each has a row in `functions.cc`.
enum class Fn : std::uint8_t {
  // clang-format off
  Cast, Neg, Abs, Sign, Floor, Ceil, Round, Sqrt, Exp, Log, Erf,
  Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh,
  Sigmoid, Softplus, Gelu, GeluTanh, Silu, HardSwish, IsNaN, Not,
  Add, Sub, Mul, Div, Mod, Remainder, Pow, Min, Max, Prelu,
  Equal, Less, LessOrEqual, And, Or, Xor, ShiftLeft, ShiftRight,
  Where,
  // clang-format on
};

/// A function of up to three numbers; it ignores those beyond its arity.
template <class T>
using ScalarFunction = T (*)(T, T, T);

/// What a function means. It applies to the kinds of number for which it has a definition.
struct Function {
  Fn fn;
  std::string_view name;
  int arity;
  ScalarFunction<double> on_floats = nullptr;
  ScalarFunction<std::int64_t> on_signed = nullptr;  ///< Serves bool and narrow unsigned types too.
  ScalarFunction<std::uint64_t> on_unsigned = nullptr;
  ScalarFunction<Dim> on_dims = nullptr;  ///< For shape arithmetic.
  bool yields_bool = false;
  bool commutes = false;

  template <class T>
  constexpr ScalarFunction<T> on() const {
    return std::get<ScalarFunction<T>>(std::tuple(on_floats, on_signed, on_unsigned));
  }
};

const Function& function_of(Fn fn);

/// Whether operands that are 0 or 1 give a result that is 0 or 1.
constexpr bool keeps_bools(Fn fn) {
  return fn == Fn::Cast || fn == Fn::Not || fn == Fn::Min || fn == Fn::Max || fn == Fn::Where ||
         (fn >= Fn::Equal && fn <= Fn::Xor);
}

}  // namespace infer
