#include "backends/cpu/simd/plane_pool.h"

#include <limits>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/plane_pool.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

/// `load_at(p)` reads a vector of inputs that lie a stride apart, from `p` on.
template <class Load, class Combine>
HWY_INLINE void pool_along(const Slide slide, int64_t rows, const float* padded, int64_t step,
                           const Load& load_at, const Combine& combine) {
  for (int64_t row = 0; row < rows; ++row) {
    float* const to = slide.result.data + slide.first_row + row * slide.output_width;
    for (int64_t pixel = 0; pixel < slide.output_width; pixel += kLanes) {
      const float* const start = padded + row * step + pixel * slide.stride;
      Vector total = load_at(start);
      for (int64_t tap = 1; tap < slide.window; ++tap) {
        total = combine(total, load_at(start + tap * slide.dilation));
      }
      store(total, to + pixel, slide.output_width - pixel);
    }
  }
}

template <class Combine>
HWY_INLINE void pool(const Slide slide, std::span<const std::vector<Slide::Line>> lines,
                     float* padded, int64_t step, Vector identity, const Combine& combine) {
  const int64_t rows = std::ssize(lines);
  for (int64_t row = 0; row < rows; ++row) {
    const std::span<const Slide::Line> covered = lines[row];
    for (int64_t at = 0; at < slide.input_width; at += kLanes) {
      Vector total = identity;
      for (const Slide::Line& line : covered) {
        total = combine(total, load(slide.image + line.offset + at, slide.input_width - at));
      }
      store(total, padded + row * step + slide.padding + at, slide.input_width - at);
    }
  }
  const auto along = [&](const auto& load_at)
                         HWY_ATTR { pool_along(slide, rows, padded, step, load_at, combine); };
  if (slide.stride == 1) return along([](const float* at) HWY_ATTR { return load(at); });
  if (slide.stride == 2) {
    return along([](const float* at)
                     HWY_ATTR { return hn::ConcatEven(kFloats, load(at + kLanes), load(at)); });
  }
  const hn::RebindToSigned<Floats> ints;
  const auto steps = hn::Mul(hn::Iota(ints, 0), hn::Set(ints, static_cast<int>(slide.stride)));
  along([=](const float* at) HWY_ATTR { return hn::GatherIndex(kFloats, at, steps); });
}

void pool_plane_lines(const Slide& slide, std::span<const std::vector<Slide::Line>> lines,
                      float* padded, int64_t step) {
  if (slide.combine == Slide::Combine::Sum) {
    return pool(slide, lines, padded, step, zero(),
                [](Vector a, Vector b) HWY_ATTR { return hn::Add(a, b); });
  }
  pool(slide, lines, padded, step, splat(-std::numeric_limits<float>::infinity()),
       [](Vector a, Vector b) HWY_ATTR { return maximum(a, b); });
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, pool_plane_lines,
               (const Slide& slide, std::span<const std::vector<Slide::Line>> lines, float* padded,
                int64_t padded_step),
               (slide, lines, padded, padded_step))

}  // namespace infer::cpu
#endif
