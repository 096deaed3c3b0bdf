#include "backends/cpu/simd/balance.h"

#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/balance.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/result-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

/// Sizes stay so far inside the range of float32 that a product of two is normal.
constexpr float kLeastSize = 0x1p-50F;
constexpr float kLeastSquare = kLeastSize * kLeastSize;
constexpr float kMostSquare = 0x1p100F;

/// Halves the exponent, and drops the digits.
float size_of_squares(float mean_square) {
  const auto bits = std::bit_cast<uint32_t>(std::clamp(mean_square, kLeastSquare, kMostSquare));
  return std::bit_cast<float>((bits / 2 + 0x20000000U) & 0x7F800000U);
}

/// Of a power of two, without a division.
HWY_INLINE float inverse(float size) {
  return std::bit_cast<float>(0x7F000000U - std::bit_cast<uint32_t>(size));
}

/// Sums are kept over the sizes of their columns, so a huge row would overflow before its results
/// do.
HWY_INLINE float size_of_unpaired(float magnitude) { return magnitude > 0x1p60F ? 0x1p64F : 1; }

HWY_INLINE BalancedRow describe_row(float magnitudes, float squares, int64_t depth,
                                    float fewest_terms) {
  if (magnitudes == 0) return {.size = 0, .is_paired = true};
  const float mean = squares / static_cast<float>(depth);
  const bool is_paired = mean >= kLeastSquare && mean <= kMostSquare &&
                         magnitudes * magnitudes > fewest_terms * squares;
  return {.size = is_paired ? HWY_NAMESPACE::size_of_squares(mean) : size_of_unpaired(magnitudes),
          .is_paired = is_paired};
}

/// 1 for the terms that start a pair, from any place in a group on.
constexpr auto kStartsPair = [] {
  std::array<float, kGroupTerms + kLanes> flags{};
  for (size_t at = 0; at < flags.size(); ++at) flags[at] = at % kGroupTerms == 0 ? 1 : 0;
  return flags;
}();

/// Several rows at once, as each sum is a chain of dependent steps.
template <int kRows>
HWY_INLINE void balance_some_rows(const PanelProduct& product, int64_t first,
                                  const float* term_sizes, float fewest_terms, float* to,
                                  int64_t step, BalancedRow* rows) {
  Vector magnitudes[kRows];
  clear(magnitudes);
  Vector squares[kRows];
  clear(squares);
  const float* from[kRows];
  const auto for_rows = [](const auto& visit) HWY_ATTR {
    INFER_UNROLL
    for (int r = 0; r < kRows; ++r) visit(r);
  };
  int64_t depth = 0;
  for (const auto [offset, length] : product.segments) {
    for_rows([&](int r) { from[r] = product.left + product.row_offsets[first + r] + offset; });
    for_vectors(length, [&](int64_t at, int64_t n) HWY_ATTR {
      const Vector size = load(term_sizes + depth + at, n);
      for_rows([&](int r) HWY_ATTR {
        const Vector x = hn::Mul(load(from[r] + at, n), size);
        magnitudes[r] = hn::Add(magnitudes[r], hn::Abs(x));
        squares[r] = hn::MulAdd(x, x, squares[r]);
        store(x, to + r * step + depth + at);
      });
    });
    depth += length;
  }

  Vector scales[kRows];
  float energies[kRows];
  for_rows([&](int r) HWY_ATTR {
    energies[r] = hn::ReduceSum(kFloats, squares[r]);
    rows[r] = describe_row(hn::ReduceSum(kFloats, magnitudes[r]), energies[r], depth, fewest_terms);
    scales[r] = splat(inverse(rows[r].size));
  });
  Vector sums[kRows];
  clear(sums);
  const int64_t grouped = depth - depth % kGroupTerms;
  for (int64_t at = 0; at < depth; at += kLanes) {
    const Vector flags = load(&kStartsPair[at % kGroupTerms], std::max<int64_t>(grouped - at, 0));
    for_rows([&](int r) HWY_ATTR {
      float* const terms = to + r * step + at;
      const Vector x = hn::Mul(load(terms), scales[r]);
      sums[r] =
          hn::IfThenElse(hn::Ne(flags, zero()), hn::MulAdd(x, load(terms + 1), sums[r]), sums[r]);
      store(x, terms);
    });
  }
  const float most_share = 3 / std::sqrt(static_cast<float>(depth));
  for_rows([&](int r) HWY_ATTR {
    rows[r].excess = hn::ReduceSum(kFloats, hn::Mul(sums[r], scales[r]));
    // Five times the usual excess means that two outliers have met in a pair.
    const float share = rows[r].excess * rows[r].size * rows[r].size;
    if (std::abs(share) > energies[r] * most_share) rows[r].is_paired = false;
  });
}

void balance_rows(const PanelProduct& product, const float* term_sizes, float fewest_terms,
                  float* to, int64_t step, BalancedRow* rows) {
  constexpr int kAtOnce = 4;
  int64_t row = 0;
  for (; row + kAtOnce <= product.rows; row += kAtOnce) {
    balance_some_rows<kAtOnce>(product, row, term_sizes, fewest_terms, to + row * step, step,
                               rows + row);
  }
  for (; row < product.rows; ++row) {
    balance_some_rows<1>(product, row, term_sizes, fewest_terms, to + row * step, step, rows + row);
  }
}

void scale_terms(const PanelProduct& product, const float* term_sizes, float* to, int64_t step,
                 BalancedRow* rows) {
  for (int64_t row = 0; row < product.rows; ++row, to += step) {
    Vector magnitudes = zero();
    int64_t depth = 0;
    for (const auto [offset, length] : product.segments) {
      const float* const from = product.left + product.row_offsets[row] + offset;
      for_vectors(length, [&](int64_t at, int64_t n) HWY_ATTR {
        const Vector x = hn::Mul(load(from + at, n), load(term_sizes + depth + at, n));
        magnitudes = hn::Add(magnitudes, hn::Abs(x));
        store(x, to + depth + at);
      });
      depth += length;
    }
    rows[row] = {.size = size_of_unpaired(hn::ReduceSum(kFloats, magnitudes))};
    for (int64_t at = 0; rows[row].size != 1 && at < depth; ++at) to[at] /= rows[row].size;
  }
}

/// Calls `work(vectors, element)`, where `element(row, vector)` reads the panel.
template <class Work>
HWY_INLINE void with_elements(const SizedPanel& panel, const Work& work) {
  with_stored_type(panel.dtype, [&]<class Stored>(Stored) HWY_ATTR {
    with_vectors(panel.step, [&](auto vectors) HWY_ATTR {
      work(vectors,
           [from = static_cast<const Stored*>(panel.elements)](int64_t row, int v) HWY_ATTR {
             return load_widened(from + (row * decltype(vectors)::value + v) * kLanes);
           });
    });
  });
}

template <int kVectors, class Visit>
HWY_INLINE void for_each_vector(int64_t rows, const Visit& visit) {
  for (int64_t row = 0; row < rows; ++row) {
    INFER_UNROLL
    for (int v = 0; v < kVectors; ++v) visit(row, v);
  }
}

/// A column of zeros has the size zero, which makes its results exact.
HWY_INLINE Vector inverse_sizes(const float* sizes) {
  return hn::IfThenElseZero(hn::Ne(load(sizes), zero()), hn::Div(splat(1), load(sizes)));
}

void add_row_squares(const SizedPanel& panel, float* squares) {
  with_elements(panel, [&](auto vectors, const auto& element) HWY_ATTR {
    for (int64_t row = 0; row < panel.depth; ++row) {
      Vector sum = zero();
      for_each_vector<vectors>(1, [&](int64_t, int v) HWY_ATTR {
        sum = hn::MulAdd(element(row, v), element(row, v), sum);
      });
      squares[row] += hn::ReduceSum(kFloats, sum);
    }
  });
}

template <int kVectors, class Element>
HWY_INLINE Spread measure_vectors(const SizedPanel& panel, const Element& element, float* sizes,
                                  float* excesses) {
  const auto depth = static_cast<float>(panel.depth);
  const auto over_row = [&](int64_t row, int v) HWY_ATTR {
    return hn::Mul(element(row, v), splat(inverse(panel.row_sizes[row])));
  };
  Vector squares[kVectors];
  clear(squares);
  for_each_vector<kVectors>(panel.depth, [&](int64_t row, int v) HWY_ATTR {
    squares[v] = hn::MulAdd(over_row(row, v), over_row(row, v), squares[v]);
  });
  Vector scales[kVectors];
  for_each_vector<kVectors>(1, [&](int64_t, int v) HWY_ATTR {
    store(squares[v], sizes + v * kLanes);
    for (float& size : std::span(sizes + v * kLanes, kLanes)) {
      size = size == 0 ? 0 : HWY_NAMESPACE::size_of_squares(size / depth);
    }
    scales[v] = inverse_sizes(sizes + v * kLanes);
  });

  const auto balanced = [&](int64_t row, int v)
                            HWY_ATTR { return hn::Mul(over_row(row, v), scales[v]); };
  constexpr float kNegligible = 1.0F / 128;
  Vector counts[kVectors];
  clear(counts);
  Vector lost = zero();
  for_each_vector<kVectors>(panel.depth, [&](int64_t row, int v) HWY_ATTR {
    const Vector x = balanced(row, v);
    // A row of the least size is ignored by all columns, and takes its term out of the left side
    // too.
    const Vector bound = splat(std::abs(panel.row_sizes[row]) > kLeastSize ? kNegligible : 0);
    counts[v] = hn::MaskedAddOr(counts[v], hn::Lt(hn::Abs(x), bound), counts[v], splat(1));
    const Vector restored =
        hn::Mul(hn::Mul(x, load(sizes + v * kLanes)), splat(panel.row_sizes[row]));
    lost = hn::Or(lost, hn::Sub(restored, element(row, v)));
  });
  Vector sums[kVectors];
  clear(sums);
  for_each_vector<kVectors>(panel.depth / kGroupTerms, [&](int64_t group, int v) HWY_ATTR {
    const int64_t row = group * kGroupTerms;
    sums[v] = hn::MulAdd(balanced(row, v), balanced(row + 1, v), sums[v]);
  });

  Vector ignored = zero();
  bool fits = hn::AllTrue(kFloats, hn::Eq(lost, zero()));
  for_each_vector<kVectors>(1, [&](int64_t, int v) HWY_ATTR {
    store(sums[v], excesses + v * kLanes);
    fits = fits && hn::AllTrue(kFloats, hn::Le(squares[v], splat(kMostSquare)));
    ignored = hn::Max(ignored, hn::IfThenZeroElse(hn::Eq(squares[v], zero()), counts[v]));
  });
  return {fits, static_cast<int64_t>(hn::ReduceMax(kFloats, ignored))};
}

Spread measure_panel(const SizedPanel& panel, float* sizes, float* excesses) {
  Spread spread{};
  with_elements(panel, [&](auto vectors, const auto& element) HWY_ATTR {
    spread = measure_vectors<vectors>(panel, element, sizes, excesses);
  });
  return spread;
}

void balance_panel(const SizedPanel& panel, float* to) {
  with_elements(panel, [panel, to](auto vectors, const auto& element) HWY_ATTR {
    constexpr int kVectors = vectors;
    Vector scales[kVectors];
    for_each_vector<kVectors>(1, [&](int64_t, int v) HWY_ATTR {
      scales[v] = inverse_sizes(panel.column_sizes + v * kLanes);
    });
    for (int64_t row = 0; row < panel.depth; ++row) {
      const Vector scale = splat(inverse(panel.row_sizes[row]));
      for_each_vector<kVectors>(1, [&](int64_t, int v) HWY_ATTR {
        store(hn::Mul(hn::Mul(element(row, v), scale), scales[v]),
              to + (row * kVectors + v) * kLanes);
      });
    }
  });
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(float, size_of_squares, (float mean_square), (mean_square))
INFER_DISPATCH(void, balance_rows,
               (const PanelProduct& product, const float* term_sizes, float fewest_terms, float* to,
                int64_t step, BalancedRow* rows),
               (product, term_sizes, fewest_terms, to, step, rows))
INFER_DISPATCH(void, scale_terms,
               (const PanelProduct& product, const float* term_sizes, float* to, int64_t step,
                BalancedRow* rows),
               (product, term_sizes, to, step, rows))
INFER_DISPATCH(void, add_row_squares, (const SizedPanel& panel, float* squares), (panel, squares))
INFER_DISPATCH(Spread, measure_panel, (const SizedPanel& panel, float* sizes, float* excesses),
               (panel, sizes, excesses))
INFER_DISPATCH(void, balance_panel, (const SizedPanel& panel, float* to), (panel, to))

}  // namespace infer::cpu
#endif
