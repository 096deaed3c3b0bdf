#include "backends/cpu/simd/gemm.h"

#include <array>
#include <utility>

#include "backends/cpu/host_memory.h"
#include "backends/cpu/simd/narrow_gemm.h"
#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/gemm.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

constexpr int kMostRows = 8;

/// Three quarters of the registers accumulate.
constexpr int most_rows(int vectors) { return std::min(kMostRows, kRegisters * 3 / 4 / vectors); }

template <class Stored>
void widen(const void* from, int64_t rows, int64_t step, int64_t columns, float* to) {
  for (int64_t row = 0; row < rows; ++row) {
    const Stored* const line = static_cast<const Stored*>(from) + row * step;
    for (int64_t at = 0; at < columns; at += kLanes, to += kLanes) {
      store(load_widened(line + at), to);
    }
  }
}

const float* widened(DType dtype, const void* elements, int64_t rows, int64_t step,
                     int64_t columns) {
  float* const to = widening_buffer(rows * columns);
  (dtype == DType::BF16 ? widen<hwy::bfloat16_t> : widen<hwy::float16_t>)(elements, rows, step,
                                                                          columns, to);
  return to;
}

template <class Stored, int kRows, int kVectors>
void multiply_tile(const PanelProduct& product, int64_t row, Prefetcher& prefetcher) {
  Registers<kRows, kVectors> sums{kRows, product.columns};
  sums.transform([](Vector) HWY_ATTR { return zero(); });
  const auto* panel = static_cast<const Stored*>(product.panel);
  const int64_t panel_step = product.panel_step;
  auto [upcoming, upcoming_step] = prefetcher;
  const float* left[kRows];
  INFER_UNROLL
  for (int r = 0; r < kRows; ++r) left[r] = product.left + product.row_offsets[row + r];

  for (const auto [offset, length] : product.segments) {
    for (int64_t k = offset; k < offset + length; ++k, panel += panel_step) {
      Vector right[kVectors];
      INFER_UNROLL
      for (int v = 0; v < kVectors; ++v) right[v] = load_widened(panel + v * kLanes);
      __builtin_prefetch(upcoming, 0, 2);
      if (kVectors * kLanes * sizeof(Stored) > 128) __builtin_prefetch(upcoming + 64, 0, 2);
      upcoming += upcoming_step;
      INFER_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const Vector factor = splat(left[r][k]);
        INFER_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          sums.at[r][v] = hn::MulAdd(factor, right[v], sums.at[r][v]);
        }
      }
    }
  }

  prefetcher.next = upcoming;
  finish_tile(sums, product, row);
}

template <class Stored, int kVectors, int... kRow>
constexpr auto tile_kernels(std::integer_sequence<int, kRow...>) {
  return std::array<TileKernel, sizeof...(kRow)>{multiply_tile<Stored, kRow + 1, kVectors>...};
}

/// A kernel for each number of rows.
template <class Stored, int kVectors>
constexpr auto kTileKernels =
    tile_kernels<Stored, kVectors>(std::make_integer_sequence<int, most_rows(kVectors)>());

void multiply_floats(const PanelProduct& product) {
  with_vectors(product.columns, [&](auto vectors) HWY_ATTR {
    multiply_tiles(product, kTileKernels<float, vectors>);
  });
}

void multiply_panel(const PanelProduct& product) {
  if (product.panel_type == DType::F32) {
    if (!product.may_turn || !multiply_narrow_panel(product)) multiply_floats(product);
    return;
  }
  // A few rows widen the panel in registers. For more, it is cheaper to do that once for all.
  constexpr int64_t kFewRows = 4 * most_rows(kMostVectors);
  if (product.rows <= kFewRows && product.columns > (kMostVectors - 1) * kLanes) {
    return multiply_tiles(product, product.panel_type == DType::BF16
                                       ? kTileKernels<hwy::bfloat16_t, kMostVectors>
                                       : kTileKernels<hwy::float16_t, kMostVectors>);
  }
  PanelProduct wide = product;
  wide.panel_step = round_up(product.columns, kLanes);
  wide.panel = widened(product.panel_type, product.panel, product.depth(), product.panel_step,
                       wide.panel_step);
  multiply_floats(wide);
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
