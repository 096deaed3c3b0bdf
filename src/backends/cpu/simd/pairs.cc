#include "backends/cpu/simd/pairs.h"

#include <algorithm>
#include <array>
#include <utility>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/pairs.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE void accumulate(Vector& sum, Vector a, Vector b) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  // With no register to spare, the compiler would move the sums about and spill one.
  auto raw = sum.raw;
  asm("vfmadd231ps %2, %1, %0" : "+v"(raw) : "v"(a.raw), "v"(b.raw));
  sum = Vector{raw};
#else
  sum = hn::MulAdd(a, b, sum);
#endif
}

/// A pair takes two rows of the panel, two elements of the left and their two sums.
constexpr int most_rows(int vectors) { return std::min(8, (kRegisters - 4) / vectors - 2); }

template <int kRows, int kVectors>
void multiply_tile(const PanelProduct& given, int64_t row, Prefetcher& prefetcher) {
  constexpr int kStep = kVectors * kLanes;
  const auto& product = static_cast<const PairedProduct&>(given);
  const auto [offset, depth] = product.segments[0];
  struct Places {
    int64_t operator[](int r) const { return rows[r].number; }
    const BalancedRow* rows;
  };
  const BalancedRow* const rows = product.left_rows + row;
  Registers<kRows, kVectors, Places> sums{kRows, product.columns, {rows}};
  sums.transform([](Vector) HWY_ATTR { return zero(); });
  const float* left[kRows];
  INFER_UNROLL
  for (int r = 0; r < kRows; ++r) {
    left[r] = product.left + product.row_offsets[rows[r].number] + offset;
  }

  const auto* const panel = static_cast<const float*>(product.panel);
  const auto right = [&](int64_t k, int column)
                         HWY_ATTR { return load(panel + k * kStep + column); };
  const auto take_pair = [&](int64_t k) HWY_ATTR __attribute__((always_inline)) {
    sums.for_each_within(kLanes, [&](Vector& sum, int r, int column, int64_t) HWY_ATTR {
      accumulate(sum, hn::Add(splat(left[r][k]), right(k + 1, column)),
                 hn::Add(splat(left[r][k + 1]), right(k, column)));
    });
  };
  const auto take_single = [&](int64_t k) HWY_ATTR __attribute__((always_inline)) {
    sums.for_each_within(kLanes, [&](Vector& sum, int r, int column, int64_t) HWY_ATTR {
      accumulate(sum, splat(left[r][k]), right(k, column));
    });
  };
  auto [upcoming, upcoming_step] = prefetcher;
  const auto fetch = [&](int first_line, int end) __attribute__((always_inline)) {
    INFER_UNROLL
    for (int line = first_line; line < end; ++line) __builtin_prefetch(upcoming + 64 * line, 0, 2);
  };
  const int64_t group_step = kGroupTerms * upcoming_step;
  int64_t k = 0;
  for (const int64_t paired = product.column_excesses ? depth : 0; k + kGroupTerms <= paired;
       k += kGroupTerms) {
    take_pair(k);
    take_single(k + 2);
    // A prefetch takes the place of arithmetic here, so there are no more than it takes.
    fetch(0, 1);
    if (group_step > 64) {
      fetch(1, 3);
      if (group_step > 3 * 64) fetch(3, 6);
    }
    upcoming += group_step;
  }
  for (; k < depth; ++k) {
    take_single(k);
    fetch(0, 2);
    upcoming += upcoming_step;
  }
  prefetcher.next = upcoming;

  add_earlier_sums(sums, product, 0);
  if (product.column_sizes && product.column_excesses) {
    sums.for_each_within(kLanes, [&](Vector& sum, int r, int column, int64_t) HWY_ATTR {
      sum = hn::Sub(hn::Sub(sum, splat(rows[r].excess)), load(product.column_excesses + column));
    });
  }
  if (product.column_sizes) {
    sums.for_each_within(kLanes, [&](Vector& sum, int r, int column, int64_t) HWY_ATTR {
      sum = hn::Mul(hn::Mul(sum, load(product.column_sizes + column)), splat(rows[r].size));
    });
  }
  sums.store_before_tail(product.result, product.first_row, product.first_column);
}

template <int kVectors, int... kRow>
constexpr auto tile_kernels(std::integer_sequence<int, kRow...>) {
  return std::array<TileKernel, sizeof...(kRow)>{multiply_tile<kRow + 1, kVectors>...};
}

void multiply_pairs(const PairedProduct& product) {
  for (const float* row : {product.column_sizes, product.column_excesses}) {
    if (row) prefetch_columns(row, product.columns);
  }
  const std::span rows(product.left_rows, product.rows);
  const int64_t unpaired =
      std::ranges::partition_point(rows, std::logical_not(), &BalancedRow::is_paired) -
      rows.begin();
  for (const auto& [first, end] : {std::pair(int64_t{0}, unpaired), {unpaired, product.rows}}) {
    if (first == end) continue;
    PairedProduct part = product;
    part.rows = end - first;
    part.left_rows += first;
    if (first < unpaired) part.column_excesses = nullptr;
    if (2 * part.rows < product.rows) part.upcoming = nullptr;
    const auto complete = [&](int64_t done) -> int64_t {
      if (first + done == product.rows) return product.rows;
      return first < unpaired ? 0 : rows[first + done].number;
    };
    with_vectors(product.columns, [&](auto vectors) HWY_ATTR {
      static constexpr auto kKernels =
          tile_kernels<vectors>(std::make_integer_sequence<int, most_rows(vectors)>());
      multiply_tiles(part, kKernels, complete);
    });
  }
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, multiply_pairs, (const PairedProduct& product), (product))

}  // namespace infer::cpu
#endif
