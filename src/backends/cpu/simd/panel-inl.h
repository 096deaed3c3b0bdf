// How the product with a panel is cut into tiles of registers, whatever its elements are.
#if defined(INFER_SIMD_PANEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFER_SIMD_PANEL_INL_H
#undef INFER_SIMD_PANEL_INL_H
#else
#define INFER_SIMD_PANEL_INL_H
#endif

#include <functional>

#include "backends/cpu/simd/gemm.h"
#include "backends/cpu/simd/result-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {

struct Prefetcher {
  const char* next;
  int64_t step;
};

using TileKernel = void (*)(const PanelProduct&, int64_t, Prefetcher&);

template <class Sums>
HWY_INLINE void add_earlier_sums(Sums& sums, const PanelProduct& product, int64_t row) {
  if (!product.accumulates) return;
  const Tile earlier{product.result.data, product.result.row_step, 1};
  sums.apply(Fn::Add, earlier.from(product.first_row + row, product.first_column));
}

template <int kRows, int kVectors>
HWY_INLINE void finish_tile(Registers<kRows, kVectors>& sums, const PanelProduct& product,
                            int64_t row) {
  add_earlier_sums(sums, product, row);
  sums.store_before_tail(product.result, product.first_row + row, product.first_column);
}

/// `by_rows` has a kernel for each number of rows, from one up. `complete(n)` is how many of the
/// result's leading rows are complete once the kernels have done `n` rows.
template <class Complete = std::identity>
HWY_INLINE void multiply_tiles(const PanelProduct& product, std::span<const TileKernel> by_rows,
                               const Complete& complete = {}) {
  // Tiles of even height: a last one of a row or two would leave the multipliers idle.
  const int64_t tiles = ceil_div(product.rows, std::ssize(by_rows));
  const int64_t height = product.rows / tiles;
  const int64_t taller = product.rows % tiles;
  Prefetcher prefetcher{static_cast<const char*>(product.panel), 0};
  if (product.upcoming) {
    prefetcher = {static_cast<const char*>(product.upcoming),
                  ceil_div(product.upcoming_bytes, tiles * product.depth())};
  }
  prefetch_operands(product.result, product.first_column, product.columns);
  for (int64_t tile = 0, row = 0, finished = 0; tile < tiles; ++tile) {
    const int64_t rows = height + (tile < taller ? 1 : 0);
    if (product.is_result_cold) {
      prefetch_result(product.result, product.first_row + complete(row), rows, product.first_column,
                      product.columns);
    }
    by_rows[rows - 1](product, row, prefetcher);
    row += rows;
    constexpr int64_t kRowsInTail = 30;  // Enough to repay the call, and still in the L1 cache.
    const int64_t end = complete(row);
    if (end - finished < (row < product.rows ? kRowsInTail : 1)) continue;
    product.result.run_tail(product.first_row + finished, end - finished, product.first_column,
                            product.columns);
    finished = end;
  }
}

}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
