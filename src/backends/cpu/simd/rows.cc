#include "backends/cpu/simd/rows.h"

#include <cmath>
#include <limits>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/rows.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/fold-inl.h"
#include "backends/cpu/simd/result-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE Vector first_lanes_or(Vector x, int64_t count, Vector otherwise) {
  return count >= kLanes ? x : hn::IfThenElse(hn::FirstN(kFloats, count), x, otherwise);
}

/// Folds `term(position, floats that count)` over a row.
template <class Term, class Combine>
HWY_INLINE Vector fold_row(int64_t length, Vector identity, const Term& term,
                           const Combine& combine) {
  const int64_t whole = length / kLanes;
  const Vector total =
      fold(whole, identity, [&](int64_t i) HWY_ATTR { return term(i * kLanes, kLanes); }, combine);
  const int64_t rest = length - whole * kLanes;
  return rest == 0 ? total
                   : combine(total, first_lanes_or(term(whole * kLanes, rest), rest, identity));
}

template <class Term>
HWY_INLINE float sum_row(int64_t length, const Term& term) {
  return hn::ReduceSum(kFloats, fold_row(length, zero(), term, [](Vector a, Vector b) HWY_ATTR {
                         return hn::Add(a, b);
                       }));
}

template <int kVectors>
HWY_INLINE void finish_vectors(const float* x, int64_t at, int64_t columns, Vector mean,
                               Vector scale, const Result& result, int64_t row) {
  Registers<1, kVectors> part{1, columns};
  part.for_each([&](Vector& y, int, int column, int64_t count)
                    HWY_ATTR { y = hn::Mul(hn::Sub(load(x + at + column, count), mean), scale); });
  part.store_before_tail(result, row, at);
}

void finish_row(const float* x, int64_t length, float shift, float scale, const Result& result,
                int64_t row) {
  constexpr int kWide = 8 * kLanes;
  prefetch_result(result, row + 1, 1, 0, std::min<int64_t>(length, 1024));
  int64_t at = 0;
  for (; at + kWide <= length; at += kWide) {
    finish_vectors<8>(x, at, kWide, splat(shift), splat(scale), result, row);
  }
  for (; at < length; at += kLanes) {
    finish_vectors<1>(x, at, std::min<int64_t>(kLanes, length - at), splat(shift), splat(scale),
                      result, row);
  }
  result.run_tail(row, 1, 0, length);
}

void normalize_row(const float* x, int64_t length, float epsilon, bool centers,
                   const Result& result, int64_t row) {
  const auto count = static_cast<float>(length);
  const auto element = [&](int64_t at, int64_t n) HWY_ATTR { return load(x + at, n); };
  const float mean = centers ? sum_row(length, element) / count : 0;
  const float squares = sum_row(length, [&](int64_t at, int64_t n) HWY_ATTR {
    const Vector deviation = hn::Sub(element(at, n), splat(mean));
    return hn::Mul(deviation, deviation);
  });
  HWY_NAMESPACE::finish_row(x, length, mean, 1 / std::sqrt(squares / count + epsilon), result, row);
}

/// A NaN may be lost from the maximum, but not from a sum that follows it.
template <class Term>
HWY_INLINE Vector largest_in_row(int64_t length, const Term& term) {
  return hn::MaxOfLanes(kFloats,
                        fold_row(length, splat(-kInfinity), term,
                                 [](Vector a, Vector b) HWY_ATTR { return hn::Max(a, b); }));
}

float lower_row(const float* x, int64_t length, float* to) {
  const Vector largest =
      largest_in_row(length, [=](int64_t at, int64_t n) HWY_ATTR { return load(x + at, n); });
  return sum_row(length, [=](int64_t at, int64_t n) HWY_ATTR {
    const Vector lowered = hn::Sub(load(x + at, n), largest);
    store(lowered, to + at, n);
    return exp_below(lowered, zero());
  });
}

float exponentiate_row(const float* x, int64_t length, float scale, const float* mask, float* to) {
  const auto logit = [=](int64_t at, int64_t n) HWY_ATTR {
    const Vector z = hn::MulAdd(load(x + at, n), splat(scale), mask ? load(mask + at, n) : zero());
    store(z, to + at, n);
    return z;
  };
  const Vector largest = largest_in_row(length, logit);
  return sum_row(length, [=](int64_t at, int64_t n) HWY_ATTR {
    const Vector weight = exp_below(load(to + at, n), largest);
    store(weight, to + at, n);
    return weight;
  });
}

void prefetch_row(const float* row, int64_t length, bool is_written) {
  for (int64_t at = 0; at < length; at += 16) {
    is_written ? prefetch_to_write(row + at) : prefetch_to_read(row + at);
  }
}

void scale_row(const float* x, int64_t length, float factor, float* to) {
  for_vectors(length, [&](int64_t at, int64_t n)
                          HWY_ATTR { store(hn::Mul(load(x + at, n), splat(factor)), to + at, n); });
}

void add_scaled_row(const float* x, int64_t length, float factor, float* to) {
  for_vectors(length, [&](int64_t at, int64_t n) HWY_ATTR {
    store(hn::MulAdd(load(x + at, n), splat(factor), load(to + at, n)), to + at, n);
  });
}

void dot_rows(const float* x, int64_t length, const float* rows, int64_t step, int64_t count,
              float* to) {
  for (int64_t row = 0; row < count; ++row, rows += step) {
    Vector sum = zero();
    for_vectors(length, [&](int64_t at, int64_t n) HWY_ATTR {
      sum = hn::MulAdd(load(x + at, n), load(rows + at, n), sum);
    });
    to[row] = hn::ReduceSum(kFloats, sum);
  }
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, finish_row,
               (const float* x, int64_t length, float shift, float scale, const Result& result,
                int64_t row),
               (x, length, shift, scale, result, row))
INFER_DISPATCH(void, normalize_row,
               (const float* x, int64_t length, float epsilon, bool centers, const Result& result,
                int64_t row),
               (x, length, epsilon, centers, result, row))
INFER_DISPATCH(float, lower_row, (const float* x, int64_t length, float* to), (x, length, to))
INFER_DISPATCH(float, exponentiate_row,
               (const float* x, int64_t length, float scale, const float* mask, float* to),
               (x, length, scale, mask, to))
INFER_DISPATCH(void, prefetch_row, (const float* row, int64_t length, bool is_written),
               (row, length, is_written))
INFER_DISPATCH(void, scale_row, (const float* x, int64_t length, float factor, float* to),
               (x, length, factor, to))
INFER_DISPATCH(void, add_scaled_row, (const float* x, int64_t length, float factor, float* to),
               (x, length, factor, to))
INFER_DISPATCH(void, dot_rows,
               (const float* x, int64_t length, const float* rows, int64_t step, int64_t count,
                float* to),
               (x, length, rows, step, count, to))

}  // namespace infer::cpu
#endif
