#include "backends/cpu/simd/tile.h"

#include <array>
#include <cmath>
#include <limits>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/tile.cc"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>

#include "backends/cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE Vector read(const Tile& tile, int64_t row, int64_t column, int64_t count) {
  const float* const start = tile.data + row * tile.row_step;
  return tile.column_step == 0 ? splat(*start) : load(start + column, count);
}

template <class Function, class... Tiles>
HWY_INLINE void map(const TileOut out, const Function& function, const Tiles... operands) {
  const int64_t whole = out.columns / kLanes * kLanes;
  for (int64_t row = 0; row < out.rows; ++row) {
    float* const to = out.data + row * out.row_step;
    _Pragma("GCC unroll 2") for (int64_t at = 0; at < whole; at += kLanes) {
      store(function(read(operands, row, at, kLanes)...), to + at);
    }
    if (const int64_t rest = out.columns - whole) {
      store(function(read(operands, row, whole, rest)...), to + whole, rest);
    }
  }
}

HWY_INLINE Vector truth(hn::Mask<Floats> mask) { return hn::IfThenElseZero(mask, splat(1)); }

/// Evaluates the definition, for each lane.
HWY_NOINLINE Vector by_definition(Fn fn, Vector a, Vector b) {
  std::array<float, kLanes> left{};
  std::array<float, kLanes> right{};
  store(a, left.data());
  store(b, right.data());
  const auto definition = function_of(fn).on_floats;
  for (int lane = 0; lane < kLanes; ++lane) {
    left[lane] = static_cast<float>(definition(left[lane], right[lane], 0));
  }
  return load(left.data());
}

HWY_INLINE Vector log(Vector x) {
  const Vector ordinary = hn::IfThenElse(hn::Gt(x, zero()), hn::Log(kFloats, x), splat(-kInfinity));
  const Vector real = hn::IfThenElse(hn::Lt(x, zero()), hn::NaN(kFloats), ordinary);
  return hn::IfThenElse(hn::Lt(x, splat(kInfinity)), real, x);
}

HWY_INLINE Vector softplus(Vector x) {
  return hn::Add(at_least(zero(), x), hn::Log1p(kFloats, exp(hn::Neg(hn::Abs(x)))));
}

HWY_INLINE hn::Mask<Floats> is_within(Vector x, float bound) {
  return hn::Lt(hn::Abs(x), splat(bound));
}

/// Highway's functions hold their accuracy only within a range. Each lane chooses for itself, so
/// that a result does not depend on its neighbours.
HWY_INLINE Vector where_valid(hn::Mask<Floats> is_valid, Vector quick, Fn fn, Vector a, Vector b) {
  if (hn::AllTrue(kFloats, is_valid)) return quick;
  return hn::IfThenElse(is_valid, quick, by_definition(fn, a, b));
}

HWY_INLINE Vector cosh(Vector x) {
  const Vector half = hn::Mul(exp(hn::Abs(x)), splat(0.5F));
  return hn::Add(half, hn::Div(splat(0.25F), half));
}

/// In float64, since the exponent magnifies the logarithm's error.
HWY_INLINE Vector positive_power(Vector base, Vector exponent) {
  const hn::Repartition<double, Floats> doubles;
  const auto power = [&](auto a, auto b) HWY_ATTR {
    const auto product = hn::Mul(b, hn::Log(doubles, a));
    const auto bounded = hn::Clamp(product, hn::Set(doubles, -200), hn::Set(doubles, 200));
    return hn::DemoteTo(hn::Half<Floats>(), hn::Exp(doubles, bounded));
  };
  const Vector result = hn::Combine(
      kFloats, power(hn::PromoteUpperTo(doubles, base), hn::PromoteUpperTo(doubles, exponent)),
      power(hn::PromoteLowerTo(doubles, base), hn::PromoteLowerTo(doubles, exponent)));
  // Narrowing may stop at the largest float.
  return hn::IfThenElse(hn::Lt(result, splat(std::numeric_limits<float>::max())), result,
                        splat(kInfinity));
}

HWY_INLINE Vector power(Vector a, Vector b) {
  const auto is_zero = hn::Eq(a, zero());
  const Vector size = hn::IfThenZeroElse(is_zero, positive_power(hn::Abs(a), b));
  const Vector half = hn::Mul(b, splat(0.5F));
  const Vector whole = hn::IfThenElse(hn::Eq(hn::Round(half), half), size, hn::CopySign(size, a));
  const Vector fraction = hn::IfThenElse(hn::Lt(a, zero()), hn::NaN(kFloats), size);
  const auto is_ordinary =
      hn::AndNot(hn::And(is_zero, hn::Le(b, zero())), is_within(hn::Mul(a, b), 1e38F));
  return where_valid(is_ordinary, hn::IfThenElse(hn::Eq(hn::Round(b), b), whole, fraction), Fn::Pow,
                     a, b);
}

#define UNARY(fn, expression) \
  case Fn::fn: return map(out, [](Vector a) HWY_ATTR { return expression; }, in[0])
#define WITHIN(bound, fn, expression) \
  UNARY(fn, where_valid(is_within(a, bound), expression, Fn::fn, a, a))
#define BINARY(fn, expression) \
  case Fn::fn: return map(out, [](Vector a, Vector b) HWY_ATTR { return expression; }, in[0], in[1])

void apply_to_tile(Fn fn, const Tile* in, const TileOut& out) {
  switch (fn) {
    UNARY(Cast, a);
    UNARY(Neg, hn::Neg(a));
    UNARY(Abs, hn::Abs(a));
    UNARY(Sign, hn::IfThenElse(hn::Gt(hn::Abs(a), zero()), hn::CopySign(splat(1), a), a));
    UNARY(Floor, hn::Floor(a));
    UNARY(Ceil, hn::Ceil(a));
    UNARY(Round, hn::Round(a));
    UNARY(Sqrt, hn::Sqrt(a));
    UNARY(Exp, exp(a));
    UNARY(Log, log(a));
    UNARY(Erf, erf(a));
    WITHIN(30000, Sin, hn::Sin(kFloats, a));
    WITHIN(30000, Cos, hn::Cos(kFloats, a));
    WITHIN(1.5F, Tan, hn::Div(hn::Sin(kFloats, a), hn::Cos(kFloats, a)));
    WITHIN(1, Asin, hn::Asin(kFloats, a));
    WITHIN(1, Acos, hn::Acos(kFloats, a));
    WITHIN(1e30F, Atan, hn::Atan(kFloats, a));
    WITHIN(80, Sinh, hn::Sinh(kFloats, a));
    WITHIN(80, Cosh, cosh(a));
    WITHIN(1e30F, Asinh, hn::Asinh(kFloats, a));
    WITHIN(1, Atanh, hn::Atanh(kFloats, a));
    UNARY(Tanh, tanh(a));
    UNARY(Sigmoid, sigmoid(a));
    UNARY(Softplus, softplus(a));
    UNARY(Gelu, gelu(a));
    UNARY(GeluTanh, gelu_tanh(a));
    UNARY(Silu, times_sigmoid(a, a));
    UNARY(HardSwish, hard_swish(a));
    UNARY(IsNaN, truth(hn::IsNaN(a)));
    UNARY(Not, truth(hn::Eq(a, zero())));
    BINARY(Add, hn::Add(a, b));
    BINARY(Sub, hn::Sub(a, b));
    BINARY(Mul, hn::Mul(a, b));
    BINARY(Div, hn::Div(a, b));
    BINARY(Pow, power(a, b));
    BINARY(Min, minimum(b, a));
    BINARY(Max, maximum(b, a));
    BINARY(Prelu, hn::IfThenElse(hn::Lt(a, zero()), hn::Mul(a, b), a));
    BINARY(Equal, truth(hn::Eq(a, b)));
    BINARY(Less, truth(hn::Lt(a, b)));
    BINARY(LessOrEqual, truth(hn::Le(a, b)));
    BINARY(And, hn::And(a, b));
    BINARY(Or, hn::Or(a, b));
    BINARY(Xor, hn::Xor(a, b));
    case Fn::Where:
      return map(
          out,
          [](Vector a, Vector b, Vector c)
              HWY_ATTR { return hn::IfThenElse(hn::Eq(a, zero()), c, b); },
          in[0], in[1], in[2]);
    default:
      return map(
          out, [fn](Vector a, Vector b) HWY_ATTR { return by_definition(fn, a, b); }, in[0],
          in[function_of(fn).arity - 1]);
  }
}

#undef UNARY
#undef WITHIN
#undef BINARY

/// Enough vectors to repay the choosing of each link's instruction.
constexpr int kChained = 8;

HWY_INLINE bool is_number(const Tile& tile) {
  return tile.column_step == 0 && !std::isnan(*tile.data);
}

HWY_INLINE void apply_link(const Link& link, const Tile operand, Vector (&x)[kChained]) {
  const auto each = [&](const auto& function) HWY_ATTR {
    if (operand.column_step == 0) {
      const Vector number = splat(*operand.data);
      INFER_UNROLL
      for (Vector& v : x) v = function(v, number);
    } else {
      INFER_UNROLL
      for (int v = 0; v < kChained; ++v) x[v] = function(x[v], load(operand.data + v * kLanes));
    }
  };
  switch (link.fn) {
    case Fn::Add: return each([](Vector a, Vector b) HWY_ATTR { return hn::Add(a, b); });
    case Fn::Sub: return each([](Vector a, Vector b) HWY_ATTR { return hn::Sub(a, b); });
    case Fn::Mul: return each([](Vector a, Vector b) HWY_ATTR { return hn::Mul(a, b); });
    case Fn::Div: return each([](Vector a, Vector b) HWY_ATTR { return hn::Div(a, b); });
    case Fn::Min:
      if (is_number(operand)) {
        return each([](Vector a, Vector b) HWY_ATTR { return at_most(b, a); });
      }
      return each([](Vector a, Vector b) HWY_ATTR { return minimum(b, a); });
    case Fn::Max:
      if (is_number(operand)) {
        return each([](Vector a, Vector b) HWY_ATTR { return at_least(b, a); });
      }
      return each([](Vector a, Vector b) HWY_ATTR { return maximum(b, a); });
    default:
      INFER_UNROLL
      for (Vector& v : x) v = hn::Round(v);
  }
}

int64_t apply_chain(const Tile& first, std::span<const Link> links, const TileOut& out) {
  constexpr int64_t kBlock = kChained * kLanes;
  const int64_t columns = first.column_step == 0 ? 0 : out.columns / kBlock * kBlock;
  for (int64_t row = 0; row < out.rows && columns > 0; ++row) {
    for (int64_t at = 0; at < columns; at += kBlock) {
      const float* const from = first.from(row, at).data;
      float* const to = out.data + row * out.row_step + at;
      Vector x[kChained];
      INFER_UNROLL
      for (int v = 0; v < kChained; ++v) x[v] = load(from + v * kLanes);
      for (const Link& link : links) apply_link(link, link.operand.from(row, at), x);
      INFER_UNROLL
      for (int v = 0; v < kChained; ++v) store(x[v], to + v * kLanes);
    }
  }
  return columns;
}

int lanes() { return kLanes; }

const char* instruction_set() {
  return HWY_ARCH_X86 && kHasMasks ? "AVX-512" : hwy::TargetName(HWY_TARGET);
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, apply_to_tile, (Fn fn, const Tile* operands, const TileOut& out),
               (fn, operands, out))
INFER_DISPATCH(int64_t, apply_chain,
               (const Tile& first, std::span<const Link> links, const TileOut& out),
               (first, links, out))
INFER_DISPATCH(int, lanes, (), ())
INFER_DISPATCH(const char*, instruction_set, (), ())

}  // namespace infer::cpu
#endif
