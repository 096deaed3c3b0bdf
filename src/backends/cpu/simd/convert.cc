#include "backends/cpu/simd/convert.h"

#include "backends/cpu/simd/targets.h"
#include "core/convert.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/convert.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

using std::int8_t;
using std::uint8_t;

/// Writes `function` of each vector. A 16-bit float is moved as its bits.
template <class From, class To, class Function>
HWY_INLINE void map(const void* from, void* to, int64_t count, const Function& function) {
  const hn::Rebind<From, Floats> source;
  const hn::Rebind<To, Floats> target;
  const auto* const in = static_cast<const From*>(from);
  auto* const out = static_cast<To*>(to);
  int64_t at = 0;
  for (; at + kLanes <= count; at += kLanes) {
    hn::StoreU(function(hn::LoadU(source, in + at)), target, out + at);
  }
  if (at < count) {
    hn::StoreN(function(hn::LoadN(source, in + at, count - at)), target, out + at, count - at);
  }
}

template <class Half>
void widen_halves(const void* from, float* to, int64_t count) {
  map<std::uint16_t, float>(from, to, count, [](auto bits) HWY_ATTR {
    return hn::PromoteTo(kFloats, hn::BitCast(hn::Rebind<Half, Floats>(), bits));
  });
}

template <class Half>
void narrow_to_halves(const float* from, void* to, int64_t count) {
  map<float, std::uint16_t>(from, to, count, [](Vector x) HWY_ATTR {
    return hn::BitCast(hn::Rebind<std::uint16_t, Floats>(),
                       hn::DemoteTo(hn::Rebind<Half, Floats>(), x));
  });
}

/// Without an instruction for it, Highway's float16 has no infinity.
constexpr bool kConvertsFloat16 = HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2);

void to_floats(DType dtype, const void* from, float* to, int64_t count) {
  const auto number = [](auto x)
                          HWY_ATTR { return hn::ConvertTo(kFloats, hn::PromoteTo(kWords, x)); };
  if (dtype == DType::Bool) {
    return map<uint8_t, float>(from, to, count,
                               [&](auto x) HWY_ATTR { return hn::Min(number(x), splat(1)); });
  }
  if (dtype == DType::U8 || dtype == DType::U4) return map<uint8_t, float>(from, to, count, number);
  if (dtype == DType::I8 || dtype == DType::I4) return map<int8_t, float>(from, to, count, number);
  if (dtype == DType::BF16) return widen_halves<hwy::bfloat16_t>(from, to, count);
  if (dtype == DType::F16 && kConvertsFloat16) return widen_halves<hwy::float16_t>(from, to, count);
  convert(dtype, from, DType::F32, to, count);
}

void from_floats(const float* from, DType dtype, void* to, int64_t count) {
  if (dtype == DType::Bool) {
    return map<float, uint8_t>(from, to, count, [](Vector x) HWY_ATTR {
      return saturated<uint8_t>(hn::IfThenZeroElse(hn::Eq(x, zero()), splat(1)));
    });
  }
  if (dtype == DType::U8) {
    return map<float, uint8_t>(from, to, count,
                               [](Vector x) HWY_ATTR { return saturated<uint8_t>(x); });
  }
  if (dtype == DType::I8) {
    return map<float, int8_t>(from, to, count,
                              [](Vector x) HWY_ATTR { return saturated<int8_t>(x); });
  }
  if (dtype == DType::BF16) return narrow_to_halves<hwy::bfloat16_t>(from, to, count);
  if (dtype == DType::F16 && kConvertsFloat16) {
    return narrow_to_halves<hwy::float16_t>(from, to, count);
  }
  convert(DType::F32, from, dtype, to, count);
}

HWY_FLATTEN void quantize_row(const float* x, int64_t count, float scale, float zero, void* to,
                              DType dtype) {
  const auto level = [=](Vector part) HWY_ATTR {
    return hn::Add(hn::Round(hn::Div(part, splat(scale))), splat(zero));
  };
  if (dtype == DType::U8) {
    return map<float, uint8_t>(
        x, to, count, [=](Vector part) HWY_ATTR { return saturated<uint8_t>(level(part)); });
  }
  map<float, int8_t>(x, to, count,
                     [=](Vector part) HWY_ATTR { return saturated<int8_t>(level(part)); });
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, to_floats, (DType dtype, const void* from, float* to, std::int64_t count),
               (dtype, from, to, count))
INFER_DISPATCH(void, from_floats, (const float* from, DType dtype, void* to, std::int64_t count),
               (from, dtype, to, count))
INFER_DISPATCH(void, quantize_row,
               (const float* x, std::int64_t count, float scale, float zero, void* to, DType dtype),
               (x, count, scale, zero, to, dtype))

}  // namespace infer::cpu
#endif
