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

/// A pass along a row ends in a chain of dependent steps, which that along the next can overlap.
constexpr int kGroup = 4;
using GroupFloats = std::array<float, kGroup>;

template <class Visit>
HWY_INLINE void for_groups(const Rows& rows, const Visit& visit) {
  for (int64_t row = rows.first; row < rows.end; row += kGroup) {
    visit(row, std::min<int64_t>(kGroup, rows.end - row));
  }
}

/// Writes (x - shift) * scale as these rows of the result. `x` may be the result.
HWY_NOINLINE void finish_group(const float* x, int64_t length, const GroupFloats& shifts,
                               const GroupFloats& scales, const Result& result, int64_t row,
                               int64_t rows) {
  constexpr int kWide = kMostVectors * kLanes;
  for (int64_t at = 0; at < length; at += kWide) {
    const int64_t columns = std::min<int64_t>(kWide, length - at);
    prefetch_result(result, row + kGroup, kGroup, at, columns);
    with_vectors(columns, [&](auto vectors) HWY_ATTR {
      Registers<kGroup, vectors> part{rows, columns};
      part.transform([](Vector) HWY_ATTR { return zero(); });
      part.for_each([&](Vector& y, int r, int column, int64_t count) HWY_ATTR {
        y = hn::Mul(hn::Sub(load(x + (row + r) * length + at + column, count), splat(shifts[r])),
                    splat(scales[r]));
      });
      part.store_before_tail(result, row, at);
    });
  }
  result.run_tail(row, rows, 0, length);
}

HWY_FLATTEN void normalize_rows(const Rows& rows, float epsilon, bool centers,
                                const Result& result) {
  const int64_t length = rows.length;
  const auto count = static_cast<float>(length);
  for_groups(rows, [&](int64_t row, int64_t size) HWY_ATTR {
    const auto element = [x = rows.data + row * length, length](int64_t r, int64_t at, int64_t n)
                             HWY_ATTR { return load(x + r * length + at, n); };
    GroupFloats means{};
    GroupFloats scales{};
    for (int64_t r = 0; centers && r < size; ++r) {
      means[r] =
          sum_row(length, [&](int64_t at, int64_t n) HWY_ATTR { return element(r, at, n); }) /
          count;
    }
    for (int64_t r = 0; r < size; ++r) {
      const float squares = sum_row(length, [&](int64_t at, int64_t n) HWY_ATTR {
        const Vector deviation = hn::Sub(element(r, at, n), splat(means[r]));
        return hn::Mul(deviation, deviation);
      });
      scales[r] = 1 / std::sqrt(squares / count + epsilon);
    }
    finish_group(rows.data, length, means, scales, result, row, size);
  });
}

/// A NaN may be lost from the maximum, but not from a sum that follows it.
template <class Term>
HWY_INLINE Vector largest_in_row(int64_t length, const Term& term) {
  return hn::MaxOfLanes(kFloats,
                        fold_row(length, splat(-kInfinity), term,
                                 [](Vector a, Vector b) HWY_ATTR { return hn::Max(a, b); }));
}

/// Writes x - max x, and returns the sum of the exponentials of that.
HWY_INLINE float lower_row(const float* x, int64_t length, float* to) {
  const Vector largest =
      largest_in_row(length, [=](int64_t at, int64_t n) HWY_ATTR { return load(x + at, n); });
  return sum_row(length, [=](int64_t at, int64_t n) HWY_ATTR {
    const Vector lowered = hn::Sub(load(x + at, n), largest);
    store(lowered, to + at, n);
    return exp_below(lowered, zero());
  });
}

HWY_FLATTEN void exponentiate_rows(const float* x, int64_t length, int64_t step, float scale,
                                   std::span<const float* const> masks, float* to, float* totals) {
  for (int64_t row = 0; row < std::ssize(masks); ++row) {
    const auto logit = [=, mask = masks[row]](int64_t at, int64_t n) HWY_ATTR {
      const Vector z = hn::MulAdd(load(x + row * step + at, n), splat(scale),
                                  mask ? load(mask + at, n) : zero());
      store(z, to + row * step + at, n);
      return z;
    };
    totals[row] = hn::GetLane(largest_in_row(length, logit));
  }
  for (int64_t row = 0; row < std::ssize(masks); ++row, to += step) {
    totals[row] =
        sum_row(length, [=, largest = splat(totals[row])](int64_t at, int64_t n) HWY_ATTR {
          const Vector weight = exp_below(load(to + at, n), largest);
          store(weight, to + at, n);
          return weight;
        });
  }
}

void softmax_rows(const Rows& rows, const Result& result) {
  const std::array<const float*, kGroup> no_masks{};
  for_groups(rows, [&](int64_t row, int64_t size) HWY_ATTR {
    GroupFloats scales{};
    HWY_NAMESPACE::exponentiate_rows(rows.data + row * rows.length, rows.length, rows.length, 1,
                                     std::span(no_masks).first(size),
                                     result.data + row * rows.length, scales.data());
    for (float& total : std::span(scales).first(size)) total = 1 / total;
    finish_group(result.data, rows.length, {}, scales, result, row, size);
  });
}

void log_softmax_rows(const Rows& rows, const Result& result) {
  for_groups(rows, [&](int64_t row, int64_t size) HWY_ATTR {
    GroupFloats shifts{};
    for (int64_t r = 0, at = row * rows.length; r < size; ++r, at += rows.length) {
      shifts[r] = std::log(lower_row(rows.data + at, rows.length, result.data + at));
    }
    finish_group(result.data, rows.length, shifts, {1, 1, 1, 1}, result, row, size);
  });
}

void prefetch_rows(const float* base, std::span<const int64_t> offsets, int64_t length,
                   bool is_written) {
  for (const int64_t offset : offsets) {
    for (int64_t at = offset; at < offset + length; at += 16) {
      is_written ? prefetch_to_write(base + at) : prefetch_to_read(base + at);
    }
  }
}

void scale_row(const float* x, int64_t length, float factor, float* to) {
  for_vectors(length, [&](int64_t at, int64_t n)
                          HWY_ATTR { store(hn::Mul(load(x + at, n), splat(factor)), to + at, n); });
}

void squash_row(float* x, int64_t length, float factor) {
  for_vectors(length, [&](int64_t at, int64_t n) HWY_ATTR {
    store(tanh(hn::Mul(load(x + at, n), splat(factor))), x + at, n);
  });
}

void gate_row(float* x, int64_t length, const float* gate) {
  for_vectors(length, [&](int64_t at, int64_t n) HWY_ATTR {
    store(hn::IfThenZeroElse(hn::Eq(load(gate + at, n), zero()), load(x + at, n)), x + at, n);
  });
}

void divide_rows(const float* x, int64_t length, const float* divisors, float* base,
                 std::span<const int64_t> offsets) {
  for (const int64_t offset : offsets) {
    HWY_NAMESPACE::scale_row(std::exchange(x, x + length), length, 1 / *divisors++, base + offset);
  }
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

INFER_DISPATCH(void, normalize_rows,
               (const Rows& rows, float epsilon, bool centers, const Result& result),
               (rows, epsilon, centers, result))
INFER_DISPATCH(void, softmax_rows, (const Rows& rows, const Result& result), (rows, result))
INFER_DISPATCH(void, log_softmax_rows, (const Rows& rows, const Result& result), (rows, result))
INFER_DISPATCH(void, exponentiate_rows,
               (const float* x, int64_t length, int64_t step, float scale,
                std::span<const float* const> masks, float* to, float* totals),
               (x, length, step, scale, masks, to, totals))
INFER_DISPATCH(void, prefetch_rows,
               (const float* base, std::span<const int64_t> offsets, int64_t length,
                bool is_written),
               (base, offsets, length, is_written))
INFER_DISPATCH(void, divide_rows,
               (const float* x, int64_t length, const float* divisors, float* base,
                std::span<const int64_t> offsets),
               (x, length, divisors, base, offsets))
INFER_DISPATCH(void, scale_row, (const float* x, int64_t length, float factor, float* to),
               (x, length, factor, to))
INFER_DISPATCH(void, squash_row, (float* x, int64_t length, float factor), (x, length, factor))
INFER_DISPATCH(void, gate_row, (float* x, int64_t length, const float* gate), (x, length, gate))
INFER_DISPATCH(void, add_scaled_row, (const float* x, int64_t length, float factor, float* to),
               (x, length, factor, to))
INFER_DISPATCH(void, dot_rows,
               (const float* x, int64_t length, const float* rows, int64_t step, int64_t count,
                float* to),
               (x, length, rows, step, count, to))

}  // namespace infer::cpu
#endif
