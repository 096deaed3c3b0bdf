// The vector type of the instruction set being compiled, and partial loads and stores.
#if defined(INFER_SIMD_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFER_SIMD_VECTOR_INL_H
#undef INFER_SIMD_VECTOR_INL_H
#else
#define INFER_SIMD_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "infer/dtype.h"

/// Keeps an array of vectors in registers.
#define INFER_UNROLL _Pragma("GCC unroll 32")

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using std::int64_t;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
inline constexpr Floats kFloats;
inline constexpr int kLanes = hn::MaxLanes(Floats());
inline constexpr bool kHasMasks = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;
inline constexpr int kRegisters = kHasMasks || HWY_ARCH_ARM_A64 ? 32 : 16;

HWY_INLINE Vector splat(float x) { return hn::Set(kFloats, x); }
HWY_INLINE Vector zero() { return hn::Zero(kFloats); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(kFloats, from); }
HWY_INLINE void store(Vector v, float* to) { hn::StoreU(v, kFloats, to); }

/// On NEON, `= {}` leaves vectors as they were.
template <int kCount>
HWY_INLINE void clear(Vector (&vectors)[kCount]) {
  INFER_UNROLL
  for (Vector& vector : vectors) vector = zero();
}

/// The first `count` lanes, which may be more than there are. The others are zero.
HWY_INLINE Vector load(const float* from, int64_t count) {
  return count >= kLanes ? load(from) : hn::LoadN(kFloats, from, count);
}

HWY_INLINE void store(Vector v, float* to, int64_t count) {
  count >= kLanes ? store(v, to) : hn::StoreN(v, kFloats, to, count);
}

/// Loads floats of 32 or 16 bits.
template <class Stored>
HWY_INLINE Vector load_widened(const Stored* from) {
  if constexpr (std::is_same_v<Stored, float>) {
    return load(from);
  } else {
    return hn::PromoteTo(kFloats, hn::LoadU(hn::Rebind<Stored, Floats>(), from));
  }
}

/// Calls `work` with a float of this type.
template <class Work>
void with_stored_type(DType dtype, const Work& work) {
  switch (dtype) {
    case DType::BF16: return work(hwy::bfloat16_t{});
    case DType::F16: return work(hwy::float16_t{});
    default: return work(float{});
  }
}

/// Calls `visit(position, floats that count)` for each vector of a row.
template <class Visit>
HWY_INLINE void for_vectors(int64_t length, const Visit& visit) {
  int64_t at = 0;
  for (; at + kLanes <= length; at += kLanes) visit(at, kLanes);
  if (at < length) visit(at, length - at);
}

HWY_INLINE void prefetch_to_read(const void* line) { __builtin_prefetch(line); }

/// Also takes the line from any other core that has it.
HWY_INLINE void prefetch_to_write(const void* line) {
#if HWY_ARCH_X86 && HWY_COMPILER_GCC_ACTUAL
  asm volatile("prefetchw %a0" : : "p"(line));  // The builtin emits it only for named processors.
#else
  __builtin_prefetch(line, 1);
#endif
}

// These keep a NaN in `x`. On x86 the instructions return their second operand if either is NaN.
HWY_INLINE Vector at_least(Vector bound, Vector x) {
  return HWY_ARCH_X86 ? hn::Max(bound, x) : hn::IfThenElse(hn::Gt(bound, x), bound, x);
}

HWY_INLINE Vector at_most(Vector bound, Vector x) {
  return HWY_ARCH_X86 ? hn::Min(bound, x) : hn::IfThenElse(hn::Lt(bound, x), bound, x);
}

/// As a cast gives them: without their fractions, within the range of a byte, and a NaN as zero.
template <class Byte>
HWY_INLINE auto saturated(Vector x) {
  x = at_most(splat(hwy::LimitsMax<Byte>()), x);
  if constexpr (hwy::IsSigned<Byte>()) {
    x = hn::IfThenZeroElse(hn::IsNaN(x), at_least(splat(hwy::LimitsMin<Byte>()), x));
  } else {
    x = hn::IfThenElseZero(hn::Gt(x, zero()), x);
  }
  const auto whole = hn::ConvertInRangeTo(hn::RebindToSigned<Floats>(), x);
  const hn::Rebind<std::uint8_t, Floats> bytes;
  return hn::BitCast(hn::Rebind<Byte, Floats>(),
                     hn::TruncateTo(bytes, hn::BitCast(hn::RebindToUnsigned<Floats>(), whole)));
}

// These keep a NaN in either.
HWY_INLINE Vector maximum(Vector a, Vector b) {
  return hn::IfThenElse(hn::IsNaN(a), a, at_least(a, b));
}
HWY_INLINE Vector minimum(Vector a, Vector b) {
  return hn::IfThenElse(hn::IsNaN(a), a, at_most(a, b));
}

}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
