#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/checked.h"
#include "ops/functions.h"

// The definitions of the element-wise functions, for `function_of` and for loops that inline them.
namespace infer::function_table {

using std::uint64_t;

/// Integer arithmetic wraps, so it is done unsigned.
template <class T>
auto wrapping(T number) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<uint64_t>(number);
  } else {
    return number;
  }
}

template <class T>
bool is_negative(T number) {
  if constexpr (std::is_unsigned_v<T>) {
    return false;
  } else {
    return number < 0;
  }
}

/// Integers round toward zero.
template <class T>
T quotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (b == 0) fail("an integer is divided by zero");
    if (is_negative(b) && b + 1 == 0) return T(-wrapping(a));
  }
  return a / b;
}

inline Dim quotient(Dim a, Dim b) {
  return ask_less(a, 0) == ask_less(b, 0) ? floor_div(a, b) : -floor_div(-a, b);
}

/// Has the sign of `a`.
template <class T>
T remainder(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return T(wrapping(a) - wrapping(quotient(a, b)) * wrapping(b));
  } else {
    return std::fmod(a, b);
  }
}

/// Has the sign of `b`.
template <class T>
T modulo(T a, T b) {
  const T rest = remainder(a, b);
  return rest != 0 && is_negative(rest) != is_negative(b) ? rest + b : rest;
}

template <class T>
T power(T base, T exponent) {
  if constexpr (std::is_integral_v<T>) {
    uint64_t result = 1;
    uint64_t square = wrapping(is_negative(exponent) ? quotient(T(1), base) : base);
    for (uint64_t bits = wrapping(exponent); bits != 0; bits >>= 1, square *= square) {
      if (bits & 1) result *= square;
    }
    return T(result);
  } else {
    return std::pow(base, exponent);
  }
}

inline double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
inline double softplus(double x) {
  return x > 0 ? x + std::log1p(std::exp(-x)) : std::log1p(std::exp(x));
}
inline double gelu(double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }
inline double gelu_tanh(double x) {
  return x * sigmoid(2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x));
}

// A row gives one expression in `a`, `b` and `c` for all the kinds of number that it names.
#define ON(T, expression) \
  []([[maybe_unused]] T a, [[maybe_unused]] T b, [[maybe_unused]] T c) { return T(expression); }
#define FLOATS(expression) .on_floats = ON(double, expression)
#define INTEGERS(expression) \
  .on_signed = ON(int64_t, expression), .on_unsigned = ON(uint64_t, expression)
#define NUMBERS(expression) FLOATS(expression), INTEGERS(expression)
#define DIMS(expression) .on_dims = ON(Dim, expression)
#define ROW(id, inputs, ...) \
  Function { .fn = Fn::id, .name = #id, .arity = inputs, __VA_ARGS__ }

// clang-format off
inline constexpr std::array kFunctions{
  ROW(Cast,        1, NUMBERS(a), DIMS(a)),
  ROW(Neg,         1, NUMBERS(-wrapping(a)), DIMS(-a)),
  ROW(Abs,         1, NUMBERS(is_negative(a) ? -wrapping(a) : wrapping(a) + 0), DIMS(ask_max(a, -a))),
  ROW(Sign,        1, NUMBERS(is_negative(a) ? -1 : a > 0 ? 1 : a)),
  ROW(Floor,       1, FLOATS(std::floor(a))),
  ROW(Ceil,        1, FLOATS(std::ceil(a))),
  ROW(Round,       1, FLOATS(std::nearbyint(a))),
  ROW(Sqrt,        1, FLOATS(std::sqrt(a))),
  ROW(Exp,         1, FLOATS(std::exp(a))),
  ROW(Log,         1, FLOATS(std::log(a))),
  ROW(Erf,         1, FLOATS(std::erf(a))),
  ROW(Sin,         1, FLOATS(std::sin(a))),
  ROW(Cos,         1, FLOATS(std::cos(a))),
  ROW(Tan,         1, FLOATS(std::tan(a))),
  ROW(Asin,        1, FLOATS(std::asin(a))),
  ROW(Acos,        1, FLOATS(std::acos(a))),
  ROW(Atan,        1, FLOATS(std::atan(a))),
  ROW(Sinh,        1, FLOATS(std::sinh(a))),
  ROW(Cosh,        1, FLOATS(std::cosh(a))),
  ROW(Tanh,        1, FLOATS(std::tanh(a))),
  ROW(Asinh,       1, FLOATS(std::asinh(a))),
  ROW(Acosh,       1, FLOATS(std::acosh(a))),
  ROW(Atanh,       1, FLOATS(std::atanh(a))),
  ROW(Sigmoid,     1, FLOATS(sigmoid(a))),
  ROW(Softplus,    1, FLOATS(softplus(a))),
  ROW(Gelu,        1, FLOATS(gelu(a))),
  ROW(GeluTanh,    1, FLOATS(gelu_tanh(a))),
  ROW(Silu,        1, FLOATS(a * sigmoid(a))),
  ROW(HardSwish,   1, FLOATS(a * std::clamp(a / 6 + 0.5, 0.0, 1.0))),
  ROW(IsNaN,       1, FLOATS(std::isnan(a)), .yields_bool = true),
  ROW(Not,         1, INTEGERS(a == 0), DIMS(ask_equal(a, 0)), .yields_bool = true),
  ROW(Add,         2, NUMBERS(wrapping(a) + wrapping(b)), DIMS(a + b), .commutes = true),
  ROW(Sub,         2, NUMBERS(wrapping(a) - wrapping(b)), DIMS(a - b)),
  ROW(Mul,         2, NUMBERS(wrapping(a) * wrapping(b)), DIMS(a * b), .commutes = true),
  ROW(Div,         2, NUMBERS(quotient(a, b)), DIMS(quotient(a, b))),
  ROW(Mod,         2, NUMBERS(modulo(a, b)), DIMS(a - floor_div(a, b) * b)),
  ROW(Remainder,   2, NUMBERS(remainder(a, b)), DIMS(a - quotient(a, b) * b)),
  ROW(Pow,         2, NUMBERS(power(a, b))),
  ROW(Min,         2, NUMBERS(a < b || std::isnan(a) ? a : b), DIMS(ask_min(a, b)), .commutes = true),
  ROW(Max,         2, NUMBERS(a > b || std::isnan(a) ? a : b), DIMS(ask_max(a, b)), .commutes = true),
  ROW(Prelu,       2, NUMBERS(is_negative(a) ? wrapping(a) * wrapping(b) : wrapping(a))),
  ROW(Equal,       2, NUMBERS(a == b), DIMS(ask_equal(a, b)), .yields_bool = true, .commutes = true),
  ROW(Less,        2, NUMBERS(a < b), DIMS(ask_less(a, b)), .yields_bool = true),
  ROW(LessOrEqual, 2, NUMBERS(a <= b), DIMS(!ask_less(b, a)), .yields_bool = true),
  ROW(And,         2, INTEGERS(a & b), .commutes = true),
  ROW(Or,          2, INTEGERS(a | b), .commutes = true),
  ROW(Xor,         2, INTEGERS(a ^ b), .commutes = true),
  ROW(ShiftLeft,   2, INTEGERS(wrapping(b) < 64 ? wrapping(a) << b : 0)),
  ROW(ShiftRight,  2, INTEGERS(wrapping(b) < 64 ? a >> b : 0)),
  ROW(Where,       3, NUMBERS(a != 0 ? b : c), DIMS(ask_equal(a, 0) ? c : b)),
};
// clang-format on

#undef ON
#undef FLOATS
#undef INTEGERS
#undef NUMBERS
#undef DIMS
#undef ROW

static_assert(kFunctions.back().fn == Fn::Where && kFunctions.size() == size_t(Fn::Where) + 1 &&
              std::ranges::is_sorted(kFunctions, {}, &Function::fn));

}  // namespace infer::function_table
