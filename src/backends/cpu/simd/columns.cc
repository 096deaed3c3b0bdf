#include "backends/cpu/simd/columns.h"

#include <limits>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/columns.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/fold-inl.h"
#include "backends/cpu/simd/result-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

/// Writes `make_function(read)(x)` for each element `x` of the strip, a vector of columns at a
/// time. `read(i)` gives row `i` of those columns.
template <class MakeFunction>
HWY_INLINE void map_columns(const Strip& strip, const Result& result,
                            const MakeFunction& make_function) {
  constexpr int kRows = 8;
  const int64_t step = strip.row_stride * result.row_step;
  for (int64_t at = 0; at < strip.columns; at += kLanes) {
    const int64_t count = std::min<int64_t>(kLanes, strip.columns - at);
    const float* const top =
        strip.matrix + strip.first_row * result.row_step + strip.first_column + at;
    const auto read = [&](int64_t row) HWY_ATTR { return load(top + row * step, count); };
    const auto function = make_function(read);
    for (int64_t row = 0; row < strip.rows; row += kRows) {
      Registers<kRows, 1> part{std::min<int64_t>(kRows, strip.rows - row), count, strip.row_stride};
      part.for_each([&](Vector& y, int r, int, int64_t) HWY_ATTR { y = function(read(row + r)); });
      part.finish(result, strip.first_row + row * strip.row_stride, strip.first_column + at);
    }
  }
}

void normalize_columns(const Strip& strip, float epsilon, bool centers, const Result& result) {
  map_columns(strip, result, [&](const auto& read) HWY_ATTR {
    const Vector count = splat(static_cast<float>(strip.rows));
    const Vector mean = centers ? hn::Div(sum(strip.rows, read), count) : zero();
    const Vector squares = sum(strip.rows, [&](int64_t row) HWY_ATTR {
      const Vector deviation = hn::Sub(read(row), mean);
      return hn::Mul(deviation, deviation);
    });
    const Vector scale =
        hn::Div(splat(1), hn::Sqrt(hn::Add(hn::Div(squares, count), splat(epsilon))));
    return [=](Vector x) HWY_ATTR { return hn::Mul(hn::Sub(x, mean), scale); };
  });
}

void softmax_columns(const Strip& strip, const Result& result) {
  map_columns(strip, result, [&](const auto& read) HWY_ATTR {
    // A NaN may be lost from the maximum, but not from the sum.
    const Vector largest = fold(strip.rows, splat(-std::numeric_limits<float>::infinity()), read,
                                [](Vector a, Vector b) HWY_ATTR { return hn::Max(a, b); });
    const Vector scale = hn::Div(splat(1), sum(strip.rows, [&](int64_t row) HWY_ATTR {
                                   return exp_below(read(row), largest);
                                 }));
    return [=](Vector x) HWY_ATTR { return hn::Mul(exp_below(x, largest), scale); };
  });
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, normalize_columns,
               (const Strip& strip, float epsilon, bool centers, const Result& result),
               (strip, epsilon, centers, result))
INFER_DISPATCH(void, softmax_columns, (const Strip& strip, const Result& result), (strip, result))

}  // namespace infer::cpu
#endif
