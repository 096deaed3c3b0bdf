#include "backends/cpu/simd/slide.h"

#include <limits>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/slide.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/result-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

using Combine = Slide::Combine;

/// Enough independent sums to hide the latency of a multiply-add.
constexpr int kPixels = 8;
using Pixels = Registers<kPixels, 1>;

template <Combine kCombine>
HWY_INLINE Vector combined(Vector total, Vector x, Vector weight) {
  if constexpr (kCombine == Combine::Weighted) return hn::MulAdd(x, weight, total);
  return kCombine == Combine::Sum ? hn::Add(total, x) : maximum(total, x);
}

/// Takes in `kTaps` neighbouring taps of a window that moves `kStride` inputs for each pixel. Each
/// input is loaded once, for all the pixels that use it. Inputs are `step` pixels apart from
/// `first`.
template <Combine kCombine, int kTaps, int kStride, bool kIsInterior>
HWY_INLINE void take_taps(Pixels& totals, const Slide& slide, const float* line,
                          const float* weights, int64_t first, int64_t step) {
  Vector weight[kTaps];
  INFER_UNROLL
  for (int tap = 0; tap < kTaps; ++tap) {
    weight[tap] = kCombine == Combine::Weighted ? load(weights + tap * slide.weight_step) : zero();
  }
  const auto mask = hn::FirstN(kFloats, totals.columns);
  const int64_t distance = step * slide.pixel_step;
  const auto width = static_cast<uint64_t>(slide.input_width);
  int64_t at = first * slide.pixel_step;
  INFER_UNROLL
  for (int input = 0; input < (kPixels - 1) * kStride + kTaps;
       ++input, at += distance, first += step) {
    if (!kIsInterior && static_cast<uint64_t>(first) >= width) continue;
    const Vector x = kHasMasks ? hn::MaskedLoad(mask, kFloats, line + at)
                               : load(line + at, kIsInterior ? kLanes : totals.columns);
    INFER_UNROLL
    for (int tap = 0; tap < kTaps; ++tap) {
      const int pixel = (input - tap) / kStride;
      if (input >= tap && (input - tap) % kStride == 0 && pixel < kPixels) {
        totals.at[pixel][0] = combined<kCombine>(totals.at[pixel][0], x, weight[tap]);
      }
    }
  }
}

/// With one tap at a time, any stride and dilation will do.
template <Combine kCombine, int kTaps, int kStride>
void slide_taps(const Slide& given) {
  const Slide slide = given;  // A copy, which the stores cannot be suspected of changing.
  const Vector start =
      splat(kCombine == Combine::Max ? -std::numeric_limits<float>::infinity() : 0);
  const int64_t step = kTaps == 1 ? slide.stride : 1;
  const int64_t reach = (kPixels - 1) * slide.stride + (slide.window - 1) * slide.dilation;
  for (int64_t pixel = 0; pixel < slide.output_width; pixel += kPixels) {
    const int64_t first = pixel * slide.stride - slide.padding;
    const bool is_inside = first >= 0 && first + reach < slide.input_width;
    for (int64_t channel = 0; channel < slide.channels; channel += kLanes) {
      Pixels totals{std::min<int64_t>(kPixels, slide.output_width - pixel),
                    std::min<int64_t>(kLanes, slide.channels - channel)};
      const int64_t column = slide.first_column + channel;
      totals.transform([&](Vector) HWY_ATTR { return start; });
      prefetch_result(slide.result, slide.first_row + pixel + kPixels, kPixels, column, kLanes);
      for (const auto& [offset, weights] : slide.lines) {
        const float* const pixels = slide.image + offset;
        for (int64_t tap = 0; tap < (kTaps == 1 ? slide.window : 1); ++tap) {
          const float* const weight =
              kCombine == Combine::Weighted ? weights + tap * slide.weight_step + column : nullptr;
          if (is_inside && (kHasMasks || totals.columns == kLanes)) {
            take_taps<kCombine, kTaps, kStride, true>(totals, slide, pixels + channel, weight,
                                                      first + tap * slide.dilation, step);
          } else {
            take_taps<kCombine, kTaps, kStride, false>(totals, slide, pixels + channel, weight,
                                                       first + tap * slide.dilation, step);
          }
        }
      }
      totals.store_before_tail(slide.result, slide.first_row + pixel, column);
    }
  }
  slide.result.run_tail(slide.first_row, slide.output_width, slide.first_column, slide.channels);
}

template <int kTaps>
void slide_weighted(const Slide& slide) {
  slide.stride == 1 ? slide_taps<Combine::Weighted, kTaps, 1>(slide)
                    : slide_taps<Combine::Weighted, kTaps, 2>(slide);
}

void slide_window(const Slide& slide) {
  if (slide.combine == Combine::Max) return slide_taps<Combine::Max, 1, 1>(slide);
  if (slide.combine == Combine::Sum) return slide_taps<Combine::Sum, 1, 1>(slide);
  switch (slide.dilation == 1 && slide.stride <= 2 ? slide.window : 0) {
    case 3: return slide_weighted<3>(slide);
    case 5: return slide_weighted<5>(slide);
    case 7: return slide_weighted<7>(slide);
    default: return slide_taps<Combine::Weighted, 1, 1>(slide);
  }
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, slide_window, (const Slide& slide), (slide))

}  // namespace infer::cpu
#endif
