// Transcendental functions, within a few units in the last place unless they say otherwise. Each
// keeps a NaN. The polynomials are minimax fits.
#if defined(INFER_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFER_SIMD_MATH_INL_H
#undef INFER_SIMD_MATH_INL_H
#else
#define INFER_SIMD_MATH_INL_H
#endif

#include <numbers>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {

/// The coefficients start with the constant one.
template <class... Rest>
HWY_INLINE Vector polynomial(Vector x, float constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(constant);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(constant));
  }
}

/// For |x| up to a half.
HWY_INLINE Vector exp2_near_zero(Vector x) {
  return polynomial(x, 1, 0.693147004F, 0.240222424F, 0.0555073395F, 0.00967151765F,
                    0.00132647355F);
}

/// The same polynomial, for |x| up to half of log 2.
HWY_INLINE Vector exp_near_zero(Vector x) {
  return polynomial(x, 1, 0.999999745F, 0.499991502F, 0.166676368F, 0.041897951F, 0.0082903199F);
}

/// For x up to 127. Below -126 the result is zero.
HWY_INLINE Vector exp2(Vector x) {
  x = at_least(splat(-127), x);
  const Vector whole = hn::Round(x);
  const Vector rest = exp2_near_zero(hn::Sub(x, whole));
  if constexpr (kHasMasks) return hn::MulByFloorPow2(rest, whole);
  const hn::RebindToSigned<Floats> ints;
  const auto exponent = hn::Add(hn::ConvertInRangeTo(ints, whole), hn::Set(ints, 127));
  return hn::Mul(rest, hn::BitCast(kFloats, hn::ShiftLeft<23>(exponent)));
}

HWY_INLINE Vector exp(Vector x) {
  x = at_most(splat(89), at_least(splat(-104), x));
  const Vector whole = hn::Round(hn::Mul(x, splat(std::numbers::log2e_v<float>)));
  // In two parts, so that the product with the first is exact.
  const Vector rest =
      hn::NegMulAdd(whole, splat(-2.12194440e-4F), hn::NegMulAdd(whole, splat(0.693359375F), x));
  const Vector power = exp_near_zero(rest);
  if constexpr (kHasMasks) return hn::MulByFloorPow2(power, whole);
  return hn::MulByPow2(power, hn::ConvertInRangeTo(hn::RebindToSigned<Floats>(), whole));
}

/// exp(x - largest), for an `x` that is no larger.
HWY_INLINE Vector exp_below(Vector x, Vector largest) {
  return exp2(hn::Mul(hn::Sub(x, largest), splat(std::numbers::log2e_v<float>)));
}

HWY_INLINE Vector times_sigmoid(Vector factor, Vector x) {
  return hn::Div(factor, hn::Add(splat(1), exp(hn::Neg(x))));
}

HWY_INLINE Vector sigmoid(Vector x) { return times_sigmoid(splat(1), x); }

HWY_INLINE Vector tanh(Vector x) {
  const Vector square = hn::Mul(x, x);
  const Vector series =
      polynomial(square, -0.333331436F, 0.13325879F, -0.0530454405F, 0.0172413606F);
  const Vector far = hn::NegMulAdd(splat(2), sigmoid(hn::Mul(hn::Abs(x), splat(-2))), splat(1));
  return hn::IfThenElse(hn::Lt(square, splat(0.25F)), hn::MulAdd(hn::Mul(x, square), series, x),
                        hn::CopySign(far, x));
}

/// The chance that a standard normal variable exceeds |x|, within 2e-7.
HWY_INLINE Vector normal_tail(Vector x) {
  const Vector t = at_most(splat(14), hn::Abs(x));
  return exp2(polynomial(t, -1, -1.15111828F, -0.459069729F, -0.0529616065F, 0.0077622626F,
                         -0.000665703497F, 2.07308276e-05F));
}

HWY_INLINE Vector gelu(Vector x) {
  const Vector tail = normal_tail(x);
  return hn::Mul(x, hn::IfThenElse(hn::Gt(x, zero()), hn::Sub(splat(1), tail), tail));
}

HWY_INLINE Vector gelu_tanh(Vector x) {
  constexpr float kSlope = 1.59576912F;  // 2 sqrt(2 / pi)
  return times_sigmoid(x, hn::Mul(x, polynomial(hn::Mul(x, x), kSlope, kSlope * 0.044715F)));
}

HWY_INLINE Vector erf(Vector x) {
  const Vector square = hn::Mul(x, x);
  const Vector series =
      polynomial(square, 1.12837911F, -0.376126081F, 0.112828225F, -0.026757177F, 0.00471797492F);
  const Vector far = hn::NegMulAdd(
      splat(2), normal_tail(hn::Mul(x, splat(std::numbers::sqrt2_v<float>))), splat(1));
  return hn::IfThenElse(hn::Lt(square, splat(0.25F)), hn::Mul(x, series), hn::CopySign(far, x));
}

HWY_INLINE Vector hard_swish(Vector x) {
  return hn::Mul(x,
                 at_most(splat(1), at_least(zero(), hn::MulAdd(x, splat(1.0F / 6), splat(0.5F)))));
}

}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
