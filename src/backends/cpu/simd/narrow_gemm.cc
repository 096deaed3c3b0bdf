#include "backends/cpu/simd/narrow_gemm.h"

#include <array>
#include <cstring>
#include <utility>

#include "backends/cpu/host_memory.h"
#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/narrow_gemm.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

/// Each column has `kTerms` neighbouring lanes, for as many neighbouring terms of its sum. So 24
/// columns fill three vectors for two terms, where they would take four.
template <int kTerms, int kVectors>
struct Folded {
  static constexpr int kColumns = kVectors * kLanes / kTerms;
  static constexpr int kResultVectors = (kColumns + kLanes - 1) / kLanes;
  static constexpr int kMostRows = std::min(8, kRegisters * 3 / 4 / kVectors);

  /// For one row, in multiply-adds of a vector.
  static int64_t cost(const PanelProduct& product) {
    const auto is_whole = [](const Segment& segment) { return segment.length % kTerms == 0; };
    if (product.columns > kColumns || product.columns <= (kResultVectors - 1) * kLanes ||
        !std::ranges::all_of(product.segments, is_whole)) {
      return INT64_MAX;
    }
    return product.depth() / kTerms * kVectors + 2 * kTerms + 2 * kVectors;
  }

  static const float* fold_panel(const PanelProduct& product) {
    const int64_t groups = product.depth() / kTerms;
    float* const folded = widening_buffer((groups * kVectors + kTerms) * kLanes);
    const auto* from = static_cast<const float*>(product.panel);
    const int64_t step = product.panel_step;
    for (int64_t group = 0; group < groups; ++group, from += kTerms * step) {
      INFER_UNROLL
      for (int v = 0; v < kResultVectors; ++v) {
        // What lies past this group's vectors is overwritten by the next.
        float* const to = folded + (group * kVectors + v * kTerms) * kLanes;
        const auto term = [&](int k) HWY_ATTR { return load(from + k * step + v * kLanes); };
        if constexpr (kTerms == 2) hn::StoreInterleaved2(term(0), term(1), kFloats, to);
        if constexpr (kTerms == 4) {
          hn::StoreInterleaved4(term(0), term(1), term(2), term(3), kFloats, to);
        }
      }
    }
    return folded;
  }

  static HWY_INLINE Vector splat_terms(const float* terms) {
    if constexpr (kTerms == 4) return hn::LoadDup128(kFloats, terms);
    double pair = 0;
    std::memcpy(&pair, terms, sizeof pair);
    return hn::BitCast(kFloats, hn::Set(hn::Repartition<double, Floats>(), pair));
  }

  /// The sums of the lanes of each column, in the first vectors.
  static HWY_INLINE void unfold(Vector (&sums)[kVectors]) {
    INFER_UNROLL
    for (int terms = 1; terms < kTerms; terms *= 2) {
      const int count = (kVectors + terms - 1) / terms;
      INFER_UNROLL
      for (int v = 0; v < count; v += 2) {
        const Vector upper = sums[std::min(v + 1, count - 1)];
        sums[v / 2] = hn::Add(hn::ConcatEven(kFloats, upper, sums[v]),
                              hn::ConcatOdd(kFloats, upper, sums[v]));
      }
    }
  }

  template <int kRows>
  static void multiply_tile(const PanelProduct& product, int64_t row, Prefetcher& prefetcher) {
    Vector sums[kRows][kVectors];
    const float* left[kRows];
    INFER_UNROLL
    for (int r = 0; r < kRows; ++r) {
      clear(sums[r]);
      left[r] = product.left + product.row_offsets[row + r];
    }
    const auto* panel = static_cast<const float*>(product.panel);
    auto [upcoming, upcoming_step] = prefetcher;
    for (const auto [offset, length] : product.segments) {
      for (int64_t k = offset; k < offset + length; k += kTerms, panel += kVectors * kLanes) {
        __builtin_prefetch(upcoming, 0, 2);
        __builtin_prefetch(upcoming + 64, 0, 2);
        upcoming += kTerms * upcoming_step;
        INFER_UNROLL
        for (int r = 0; r < kRows; ++r) {
          const Vector factors = splat_terms(left[r] + k);
          INFER_UNROLL
          for (int v = 0; v < kVectors; ++v) {
            sums[r][v] = hn::MulAdd(factors, load(panel + v * kLanes), sums[r][v]);
          }
        }
      }
    }
    prefetcher.next = upcoming;

    Registers<kRows, kResultVectors> tile{kRows, product.columns};
    INFER_UNROLL
    for (int r = 0; r < kRows; ++r) {
      unfold(sums[r]);
      INFER_UNROLL
      for (int v = 0; v < kResultVectors; ++v) tile.at[r][v] = sums[r][v];
    }
    finish_tile(tile, product, row);
  }

  static void multiply(const PanelProduct& product) {
    static constexpr auto kKernels = []<int... kRow>(std::integer_sequence<int, kRow...>) {
      return std::array<TileKernel, kMostRows>{multiply_tile<kRow + 1>...};
    }(std::make_integer_sequence<int, kMostRows>());
    PanelProduct folded = product;
    folded.panel = fold_panel(product);
    multiply_tiles(folded, kKernels);
  }
};

/// Each column has all the lanes.
struct Dotted {
  static int64_t cost(const PanelProduct& product) {
    constexpr int64_t kSummingLanes = 10;
    int64_t loads = kSummingLanes;
    for (const Segment& segment : product.segments) loads += ceil_div(segment.length, kLanes);
    return 3 * product.columns * loads / 2;
  }

  static void multiply(const PanelProduct& product) {
    constexpr int kRows = 6;
    const int64_t depth = product.depth();
    float* const columns = widening_buffer(depth * product.columns);
    for (int64_t column = 0; column < product.columns; ++column) {
      const float* const from = static_cast<const float*>(product.panel) + column;
      for (int64_t k = 0; k < depth; ++k) {
        columns[column * depth + k] = from[k * product.panel_step];
      }
    }
    const auto for_rows = [](const auto& visit) HWY_ATTR {
      INFER_UNROLL
      for (int r = 0; r < kRows; ++r) visit(r);
    };
    for (int64_t row = 0; row < product.rows; row += kRows) {
      Registers<kRows, 1> tile{std::min<int64_t>(kRows, product.rows - row), product.columns};
      tile.transform([](Vector) HWY_ATTR { return zero(); });
      const float* left[kRows];
      for_rows([&](int r) {
        left[r] = product.left + product.row_offsets[std::min(row + r, product.rows - 1)];
      });
      const float* right = columns;
      for (int64_t column = 0; column < product.columns; ++column) {
        Vector sums[kRows];
        clear(sums);
        for (const auto [offset, length] : product.segments) {
          for_vectors(length, [&](int64_t at, int64_t n) HWY_ATTR {
            for_rows([&](int r) HWY_ATTR {
              sums[r] = hn::MulAdd(load(left[r] + offset + at, n), load(right + at, n), sums[r]);
            });
          });
          right += length;
        }
        const auto is_done = hn::FirstN(kFloats, column);
        for_rows([&](int r) HWY_ATTR {
          tile.at[r][0] = hn::IfThenElse(is_done, tile.at[r][0], hn::SumOfLanes(kFloats, sums[r]));
        });
      }
      finish_tile(tile, product, row);
    }
    product.result.run_tail(product.first_row, product.rows, product.first_column, product.columns);
  }
};

template <class... Methods>
bool multiply_by_cheapest(const PanelProduct& product) {
  constexpr std::array kMethods{Methods::multiply...};
  const std::array costs{Methods::cost(product)...};
  const auto least = std::ranges::min_element(costs);
  if (*least >= product.depth() * ceil_div(product.columns, kLanes)) return false;
  kMethods[least - costs.begin()](product);
  return true;
}

bool multiply_narrow_panel(const PanelProduct& product) {
  return multiply_by_cheapest<Dotted, Folded<4, 1>, Folded<2, 1>, Folded<4, 3>, Folded<2, 3>>(
      product);
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(bool, multiply_narrow_panel, (const PanelProduct& product), (product))

}  // namespace infer::cpu
#endif
