#include "backends/cpu/simd/tile.h"

#include <array>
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
    for (int64_t at = 0; at < whole; at += kLanes) {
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

/// Highway's sine and cosine hold their accuracy only this far.
HWY_INLINE bool is_small_angle(Vector x) {
  return hn::AllTrue(kFloats, hn::Lt(hn::Abs(x), splat(30000)));
}

#define UNARY(fn, expression) \
  case Fn::fn: return map(out, [](Vector a) HWY_ATTR { return expression; }, in[0])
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
    UNARY(Sin, is_small_angle(a) ? hn::Sin(kFloats, a) : by_definition(Fn::Sin, a, a));
    UNARY(Cos, is_small_angle(a) ? hn::Cos(kFloats, a) : by_definition(Fn::Cos, a, a));
    UNARY(Tanh, tanh(a));
    UNARY(Sigmoid, sigmoid(a));
    UNARY(Softplus, softplus(a));
    UNARY(Gelu, gelu(a));
    UNARY(GeluTanh, gelu_tanh(a));
    UNARY(Silu, hn::Mul(a, sigmoid(a)));
    UNARY(HardSwish, hard_swish(a));
    UNARY(IsNaN, truth(hn::IsNaN(a)));
    UNARY(Not, truth(hn::Eq(a, zero())));
    BINARY(Add, hn::Add(a, b));
    BINARY(Sub, hn::Sub(a, b));
    BINARY(Mul, hn::Mul(a, b));
    BINARY(Div, hn::Div(a, b));
    BINARY(Min, minimum(a, b));
    BINARY(Max, maximum(a, b));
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
#undef BINARY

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
INFER_DISPATCH(int, lanes, (), ())
INFER_DISPATCH(const char*, instruction_set, (), ())

}  // namespace infer::cpu
#endif
