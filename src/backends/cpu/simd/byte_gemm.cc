#include "backends/cpu/simd/byte_gemm.h"

#include <array>
#include <utility>

#define INFER_MULTIPLIES_BYTES
#include "backends/cpu/host_memory.h"
#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/byte_gemm.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/panel-inl.h"
#include "backends/cpu/simd/words-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

/// Widening the bytes takes registers of its own.
constexpr int kMostRows = kRegisters == 32 ? 6 : 4;

std::int32_t sum_of_row(const PanelProduct& product, int64_t row) {
  Words sums = hn::Zero(kWords);
  for (const auto& [offset, length] : product.segments) {
    const auto* const bytes =
        reinterpret_cast<const std::uint8_t*>(product.left + product.row_offsets[row] + offset);
    for (int64_t at = 0; at < length; at += kLanes) {
      const auto part = hn::LoadN(kUnsignedBytes, bytes + 4 * at, 4 * (length - at));
      sums = add_products(sums, hn::BitCast(kWords, part), hn::Set(kWords, 0x01010101));
    }
  }
  return hn::ReduceSum(kWords, sums);
}

/// Where a term lies in each left row, and in the panel.
struct Term {
  int64_t left;
  int64_t right;
};

/// The terms whose weights cannot saturate, which are most, apart from the others. A branch for
/// each term would be mispredicted. Both are empty if sorting would not be repaid.
struct SortedProduct : PanelProduct {
  explicit SortedProduct(const PanelProduct& product) : PanelProduct(product) {
    const ByteZeros& zeros = *result.zeros;
    constexpr int64_t kFewestRows = 24;
    if (!kHasPairsOfBytes || zeros.given.data || rows < kFewestRows) return;
    Term* const first =
        reinterpret_cast<Term*>(widening_buffer(depth() * sizeof(Term) / sizeof(float)));
    Term* const end = first + depth();
    Term* next_small = first;
    Term* next_large = end - 1;
    const bool* const flags =
        zeros.must_widen + (static_cast<const std::int32_t*>(panel) - zeros.words) / kLanes;
    int64_t at = 0;
    for (const auto [offset, length] : segments) {
      for (int64_t k = offset; k < offset + length; ++k, at += panel_step) {
        const int is_large = flags[at / kLanes] ? 1 : 0;
        *next_small = *next_large = {k, at};
        next_small += 1 - is_large;
        next_large -= is_large;
      }
    }
    small = {first, next_small};
    large = {next_small, end};
  }

  std::span<const Term> small;
  std::span<const Term> large;
};

template <int kRows, int kVectors>
void multiply_tile(const PanelProduct& product, int64_t row, Prefetcher& prefetcher) {
  const ByteZeros& zeros = *product.result.zeros;
  const Result& result = product.result;
  const int64_t column = product.first_column;
  std::array<std::int32_t, kRows> row_sums{};
  for (int r = 0; zeros.right && r < kRows; ++r) row_sums[r] = sum_of_row(product, row + r);

  Registers<kRows, kVectors> out{kRows, product.columns};
  Words sums[kRows][kVectors];
  INFER_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    const Words start = hn::Mul(load_words(zeros.column_sums + column + v * kLanes),
                                hn::Set(kWords, product.accumulates ? 0 : -zeros.left));
    INFER_UNROLL
    for (int r = 0; r < kRows; ++r) sums[r][v] = start;
  }

  const auto* panel = static_cast<const std::int32_t*>(product.panel);
  auto [upcoming, upcoming_step] = prefetcher;
  const float* left[kRows];
  INFER_UNROLL
  for (int r = 0; r < kRows; ++r) left[r] = product.left + product.row_offsets[row + r];
  const auto take = [&](int64_t k, const std::int32_t* words, const auto& add) HWY_ATTR
      __attribute__((always_inline)) {
        Words right[kVectors];
        INFER_UNROLL
        for (int v = 0; v < kVectors; ++v) right[v] = load_words(words + v * kLanes);
        __builtin_prefetch(upcoming, 0, 2);
        if (kVectors * kLanes > 32) __builtin_prefetch(upcoming + 64, 0, 2);
        upcoming += upcoming_step;
        INFER_UNROLL
        for (int r = 0; r < kRows; ++r) {
          const Words factor = splat_word(left[r] + k);
          INFER_UNROLL
          for (int v = 0; v < kVectors; ++v) sums[r][v] = add(sums[r][v], factor, right[v]);
        }
      };
  const auto& sorted = static_cast<const SortedProduct&>(product);
  if (kHasPairsOfBytes && !sorted.small.empty()) {
    for (const auto [k, at] : sorted.small) take(k, panel + at, add_small_products);
    for (const auto [k, at] : sorted.large) take(k, panel + at, add_products);
  } else if (!zeros.given.data) {
    for (const auto [offset, length] : product.segments) {
      for (int64_t k = offset; k < offset + length; ++k, panel += kVectors * kLanes) {
        take(k, panel, add_products);
      }
    }
  }
  prefetcher.next = upcoming;

  // Until they are converted, the registers hold the bits of integers.
  const auto bits = [](Vector x) HWY_ATTR { return hn::BitCast(kWords, x); };
  row += product.first_row;
  out.for_each_within(kLanes, [&](Vector& x, int r, int first, int64_t)
                                  HWY_ATTR { x = hn::BitCast(kFloats, sums[r][first / kLanes]); });
  if (zeros.right) {
    out.for_each_within(kLanes, [&](Vector& x, int r, int first, int64_t) HWY_ATTR {
      x = hn::BitCast(kFloats, hn::NegMulAdd(hn::Set(kWords, row_sums[r]),
                                             load_words(zeros.right + column + first), bits(x)));
    });
  }
  if (product.accumulates || zeros.given.data) {
    const Tile earlier = product.accumulates ? Tile{result.data, result.row_step, 1} : zeros.given;
    out.combine(earlier.from(row, column), [&](Vector a, Vector b) HWY_ATTR {
      return hn::BitCast(kFloats, hn::Add(bits(a), bits(b)));
    });
  }
  if (result.epilogue && zeros.yields_floats) {
    out.transform([&](Vector x) HWY_ATTR { return hn::ConvertTo(kFloats, bits(x)); });
  }
  out.store_floats_or_bytes(result, row, column);
}

template <int... kIndex>
constexpr auto tile_kernels(std::integer_sequence<int, kIndex...>) {
  return std::array<TileKernel, sizeof...(kIndex)>{
      multiply_tile<kIndex % kMostRows + 1, kIndex / kMostRows + 1>...};
}

void multiply_byte_panel(const PanelProduct& product) {
  static constexpr auto kKernels =
      tile_kernels(std::make_integer_sequence<int, kMostVectors * kMostRows>());
  const int64_t vectors = ceil_div(product.columns, kLanes);
  // A tile starts from these sums, so it is the next panel's that can still come in time.
  prefetch_columns(product.result.zeros->column_sums + product.first_column + product.columns,
                   product.columns);
  multiply_tiles(SortedProduct(product),
                 std::span(kKernels).subspan((vectors - 1) * kMostRows, kMostRows));
}

void lower_and_sum_bytes(std::int32_t* words, int64_t depth, int64_t step, int offset,
                         std::int32_t* sums, bool* must_widen) {
  const Words flips = hn::BitCast(kWords, hn::Set(kUnsignedBytes, offset));
  for (int64_t column = 0; column < step; column += kLanes) {
    Words total = hn::Zero(kWords);
    for (int64_t at = column; at < depth * step; at += step) {
      const Words lowered = hn::Xor(load_words(words + at), flips);
      hn::StoreU(lowered, kWords, words + at);
      if (kHasPairsOfBytes) {
        bool& is_large = must_widen[(at - column) / kLanes];
        is_large = (column > 0 && is_large) || may_saturate(lowered);
      }
      total = add_products(total, hn::Set(kWords, 0x01010101), lowered);
    }
    hn::StoreU(total, kWords, sums + column);
  }
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, multiply_byte_panel, (const PanelProduct& product), (product))
INFER_DISPATCH(void, lower_and_sum_bytes,
               (std::int32_t* words, int64_t depth, int64_t step, int offset, std::int32_t* sums,
                bool* must_widen),
               (words, depth, step, offset, sums, must_widen))

}  // namespace infer::cpu
#endif
