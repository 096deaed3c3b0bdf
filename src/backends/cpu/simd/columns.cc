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

/// Calls `visit(first column, floats that count, read)` for each vector of columns, where `read(i)`
/// gives row `i` of those columns.
template <class Visit>
HWY_INLINE void for_columns(const Strip& strip, const Visit& visit) {
  const int64_t step = strip.row_stride * strip.row_length;
  for (int64_t at = 0; at < strip.columns; at += kLanes) {
    const int64_t count = std::min<int64_t>(kLanes, strip.columns - at);
    const float* const top =
        strip.matrix + strip.first_row * strip.row_length + strip.first_column + at;
    visit(at, count, [=](int64_t row) HWY_ATTR { return load(top + row * step, count); });
  }
}

/// Writes `value(i)` as row `i` of one vector of columns.
template <class Function>
HWY_INLINE void write_column(const Strip& strip, int64_t at, int64_t count, const Result& result,
                             const Function& value) {
  constexpr int kRows = 8;
  for (int64_t row = 0; row < strip.rows; row += kRows) {
    Registers<kRows, 1> part{std::min<int64_t>(kRows, strip.rows - row), count, {strip.row_stride}};
    part.for_each([&](Vector& y, int r, int, int64_t) HWY_ATTR { y = value(row + r); });
    part.store_before_tail(result, strip.first_row + row * strip.row_stride,
                           strip.first_column + at);
  }
}

void run_tail(const Strip& strip, const Result& result) {
  result.run_tail(strip.first_row, strip.rows, strip.first_column, strip.columns, strip.row_stride);
}

void measure_columns(const Strip& strip, bool centers, float* means, float* squares) {
  for_columns(strip, [&](int64_t at, int64_t count, const auto& read) HWY_ATTR {
    const Vector mean = centers ? hn::Div(sum(strip.rows, read), splat(float(strip.rows))) : zero();
    const auto square = [&](int64_t row) HWY_ATTR {
      const Vector deviation = hn::Sub(read(row), mean);
      return hn::Mul(deviation, deviation);
    };
    store(mean, means + at, count);
    store(sum(strip.rows, square), squares + at, count);
  });
}

void finish_columns(const Strip& strip, const float* shifts, const float* scales,
                    const Result& result) {
  for_columns(strip, [&](int64_t at, int64_t count, const auto& read) HWY_ATTR {
    const Vector shift = load(shifts + at, count);
    const Vector scale = load(scales + at, count);
    write_column(strip, at, count, result,
                 [&](int64_t row) HWY_ATTR { return hn::Mul(hn::Sub(read(row), shift), scale); });
  });
  run_tail(strip, result);
}

void softmax_columns(const Strip& strip, const Result& result) {
  for_columns(strip, [&](int64_t at, int64_t count, const auto& read) HWY_ATTR {
    // A NaN may be lost from the maximum, but not from the sum.
    const Vector largest = fold(strip.rows, splat(-std::numeric_limits<float>::infinity()), read,
                                [](Vector a, Vector b) HWY_ATTR { return hn::Max(a, b); });
    const auto weight = [&](int64_t row) HWY_ATTR { return exp_below(read(row), largest); };
    const Vector scale = hn::Div(splat(1), sum(strip.rows, weight));
    write_column(strip, at, count, result,
                 [&](int64_t row) HWY_ATTR { return hn::Mul(weight(row), scale); });
  });
  run_tail(strip, result);
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, measure_columns,
               (const Strip& strip, bool centers, float* means, float* squares),
               (strip, centers, means, squares))
INFER_DISPATCH(void, finish_columns,
               (const Strip& strip, const float* shifts, const float* scales, const Result& result),
               (strip, shifts, scales, result))
INFER_DISPATCH(void, softmax_columns, (const Strip& strip, const Result& result), (strip, result))

}  // namespace infer::cpu
#endif
