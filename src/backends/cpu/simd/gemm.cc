#include "backends/cpu/simd/gemm.h"

#include <array>
#include <utility>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/gemm.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/result-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

constexpr int kMostVectors = kRegisters / 8;
constexpr int kMostRows = 8;

/// Three quarters of the registers accumulate.
constexpr int most_rows(int vectors) { return std::min(kMostRows, kRegisters * 3 / 4 / vectors); }

struct Prefetcher {
  const char* next;
  int64_t step;
};

template <int kRows, int kVectors>
void multiply_tile(const PanelProduct& product, int64_t row, Prefetcher& prefetcher) {
  Registers<kRows, kVectors> sums{kRows, product.columns};
  sums.transform([](Vector) HWY_ATTR { return zero(); });
  const Result& result = product.result;
  const float* panel = product.panel;
  const int64_t panel_step = product.panel_step;
  auto [upcoming, upcoming_step] = prefetcher;

  sums.prefetch(result, product.first_row + row, product.first_column);

  for (const auto& [offset, length] : product.segments) {
    const float* left[kRows];
    INFER_UNROLL
    for (int r = 0; r < kRows; ++r) left[r] = product.left + product.row_offsets[row + r] + offset;
    for (int64_t k = 0; k < length; ++k, panel += panel_step) {
      Vector right[kVectors];
      INFER_UNROLL
      for (int v = 0; v < kVectors; ++v) right[v] = load(panel + v * kLanes);
      __builtin_prefetch(upcoming, 0, 2);
      if (kVectors * kLanes > 32) __builtin_prefetch(upcoming + 64, 0, 2);
      upcoming += upcoming_step;
      INFER_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const Vector factor = splat(left[r][k]);
        INFER_UNROLL
        for (int v = 0; v < kVectors; ++v)
          sums.at[r][v] = hn::MulAdd(factor, right[v], sums.at[r][v]);
      }
    }
  }

  prefetcher.next = upcoming;
  row += product.first_row;
  if (product.accumulates)
    sums.apply(Fn::Add, Tile{result.data, result.row_step, 1}.from(row, product.first_column));
  sums.finish(result, row, product.first_column);
}

using TileKernel = void (*)(const PanelProduct&, int64_t, Prefetcher&);

template <int... kIndex>
constexpr auto tile_kernels(std::integer_sequence<int, kIndex...>) {
  return std::array<TileKernel, sizeof...(kIndex)>{
      multiply_tile<std::min(kIndex % kMostRows + 1, most_rows(kIndex / kMostRows + 1)),
                    kIndex / kMostRows + 1>...};
}

void multiply_panel(const PanelProduct& product) {
  static constexpr auto kKernels =
      tile_kernels(std::make_integer_sequence<int, kMostVectors * kMostRows>());
  const auto vectors = static_cast<int>(ceil_div(product.columns, kLanes));
  const TileKernel* const by_rows = &kKernels[(vectors - 1) * kMostRows];
  // Tiles of even height: a last one of a row or two would leave the multipliers idle.
  const int64_t tiles = ceil_div(product.rows, most_rows(vectors));
  const int64_t height = product.rows / tiles;
  const int64_t taller = product.rows % tiles;

  Prefetcher prefetcher{reinterpret_cast<const char*>(product.panel), 0};
  if (product.upcoming) {
    int64_t depth = 0;
    for (const Segment& segment : product.segments) depth += segment.length;
    prefetcher = {static_cast<const char*>(product.upcoming),
                  ceil_div(product.upcoming_bytes, tiles * depth)};
  }
  for (int64_t tile = 0, row = 0; tile < tiles; ++tile) {
    const int64_t rows = height + (tile < taller ? 1 : 0);
    by_rows[rows - 1](product, row, prefetcher);
    row += rows;
  }
}

int panel_width() { return kMostVectors * kLanes; }

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, multiply_panel, (const PanelProduct& product), (product))
INFER_DISPATCH(int, panel_width, (), ())

}  // namespace infer::cpu
#endif
