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
/// Side by side, they share the work of finding each pixel.
constexpr int kMostChannelVectors = kRegisters / 16;

template <Combine kCombine>
HWY_INLINE Vector combined(Vector total, Vector x, Vector weight) {
  if constexpr (kCombine == Combine::Weighted) return hn::MulAdd(x, weight, total);
  return kCombine == Combine::Sum ? hn::Add(total, x) : maximum(total, x);
}

/// Takes in `kTaps` neighbouring taps of a window that moves `kStride` inputs for each pixel. Each
/// input is loaded once, for all the pixels that use it. Inputs are `step` pixels apart from
/// `first`.
template <Combine kCombine, int kTaps, int kStride, bool kIsWhole, int kVectors>
HWY_INLINE void take_taps(Registers<kPixels, kVectors>& totals, const Slide& slide,
                          const float* line, const float* weights, int64_t first, int64_t step) {
  Vector weight[kTaps][kVectors];
  INFER_UNROLL
  for (int index = 0; index < kTaps * kVectors; ++index) {
    const int tap = index / kVectors;
    const int v = index % kVectors;
    weight[tap][v] = kCombine == Combine::Weighted
                         ? load(weights + tap * slide.weight_step + v * kLanes)
                         : zero();
  }
  const int64_t last_count = totals.columns - (kVectors - 1) * kLanes;
  const int64_t distance = step * slide.pixel_step;
  const auto width = static_cast<uint64_t>(slide.input_width);
  line += first * slide.pixel_step;
  INFER_UNROLL
  for (int input = 0; input < (kPixels - 1) * kStride + kTaps;
       ++input, line += distance, first += step) {
    asm("" : "+r"(line), "+r"(first));  // Or else all their values are computed ahead, and spilled.
    if (static_cast<uint64_t>(first) >= width) continue;
    INFER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Vector x = kIsWhole || v + 1 < kVectors
                           ? load(line + v * kLanes)
                           : hn::LoadN(kFloats, line + v * kLanes, last_count);
      INFER_UNROLL
      for (int tap = 0; tap < kTaps; ++tap) {
        const int pixel = (input - tap) / kStride;
        if (input >= tap && (input - tap) % kStride == 0 && pixel < kPixels) {
          totals.at[pixel][v] = combined<kCombine>(totals.at[pixel][v], x, weight[tap][v]);
        }
      }
    }
  }
}

/// With one tap at a time, any stride and dilation will do.
template <Combine kCombine, int kTaps, int kStride, bool kIsWhole, int kVectors>
HWY_NOINLINE void slide_tile(const Slide& slide, int64_t pixel, int64_t channel) {
  Registers<kPixels, kVectors> totals{
      std::min<int64_t>(kPixels, slide.output_width - pixel),
      kIsWhole ? kVectors * kLanes : std::min<int64_t>(kLanes, slide.channels - channel)};
  const float start = kCombine == Combine::Max ? -std::numeric_limits<float>::infinity() : 0;
  totals.transform([&](Vector) HWY_ATTR { return splat(start); });
  const int64_t column = slide.first_column + channel;
  const int64_t first = pixel * slide.stride - slide.padding;
  for (const auto& [offset, weights] : slide.lines) {
    for (int64_t tap = 0; tap < (kTaps == 1 ? slide.window : 1); ++tap) {
      take_taps<kCombine, kTaps, kStride, kIsWhole>(
          totals, slide, slide.image + offset + channel,
          kCombine == Combine::Weighted ? weights + tap * slide.weight_step + column : nullptr,
          first + tap * slide.dilation, kTaps == 1 ? slide.stride : 1);
    }
  }
  totals.store_floats_or_bytes(slide.result, slide.first_row + pixel, column);
}

template <Combine kCombine, int kTaps, int kStride>
void slide_taps(const Slide& slide) {
  constexpr int64_t kWidest = kMostChannelVectors * kLanes;
  for (int64_t pixel = 0; pixel < slide.output_width; pixel += kPixels) {
    for (int64_t channel = 0; channel < slide.channels;) {
      const int64_t left = slide.channels - channel;
      const int64_t count = left >= kWidest ? kWidest : std::min<int64_t>(left, kLanes);
      prefetch_result(slide.result, slide.first_row + pixel + kPixels, kPixels,
                      slide.first_column + channel, count);
      if (count == kWidest) {
        slide_tile<kCombine, kTaps, kStride, true, kMostChannelVectors>(slide, pixel, channel);
      } else {
        slide_tile<kCombine, kTaps, kStride, false, 1>(slide, pixel, channel);
      }
      channel += count;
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
