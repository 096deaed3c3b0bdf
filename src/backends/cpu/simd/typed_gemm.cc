#include "backends/cpu/simd/typed_gemm.h"

#include <algorithm>

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/typed_gemm.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

template <class T>
struct Multiplier {
  using Tag = hn::CappedTag<T, 8>;
  using V = hn::Vec<Tag>;
  static constexpr int kWidth = hn::MaxLanes(Tag());
  static constexpr int kVectors = kRegisters / 8;
  static constexpr int kColumns = kVectors * kWidth;
  static constexpr int kRows = 6;
  /// Of a panel, which stays in the L1 cache.
  static constexpr int64_t kDepth = 128;

  static HWY_INLINE size_t lanes_in(int vector, int64_t columns) {
    return std::clamp<int64_t>(columns - vector * kWidth, 0, kWidth);
  }

  /// Rows past the last repeat it, and are not stored.
  static HWY_INLINE void add_tile(const TypedProduct& product, const T* left, const T* panel,
                                  int64_t depth, T* result, int64_t rows, int64_t columns,
                                  bool is_first) {
    V sums[kRows][kVectors];
    const T* lefts[kRows];
    INFER_UNROLL
    for (int r = 0; r < kRows; ++r) {
      lefts[r] = left + std::min<int64_t>(r, rows - 1) * product.depth;
      INFER_UNROLL
      for (V& sum : sums[r]) sum = hn::Zero(Tag());
    }
    for (int64_t k = 0; k < depth; ++k) {
      INFER_UNROLL
      for (int r = 0; r < kRows; ++r) {
        INFER_UNROLL
        for (int v = 0; v < kVectors; ++v) {
          sums[r][v] = hn::MulAdd(hn::Set(Tag(), lefts[r][k]),
                                  hn::Load(Tag(), panel + k * kColumns + v * kWidth), sums[r][v]);
        }
      }
    }
    INFER_UNROLL
    for (int r = 0; r < kRows; ++r) {
      if (r >= rows) break;
      INFER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        T* const to = result + r * product.step + v * kWidth;
        const size_t count = lanes_in(v, columns);
        hn::StoreN(hn::Add(sums[r][v], hn::LoadN(Tag(), to, is_first ? 0 : count)), Tag(), to,
                   count);
      }
    }
  }

  static void run(const TypedProduct product) {
    HWY_ALIGN T panel[kDepth * kColumns];
    for (int64_t column = 0; column < product.columns; column += kColumns) {
      const int64_t columns = product.columns - column;
      for (int64_t start = 0; start < product.depth; start += kDepth) {
        const int64_t depth = std::min(kDepth, product.depth - start);
        const T* const right = static_cast<const T*>(product.right) + start * product.step + column;
        for (int64_t k = 0; k < depth; ++k) {
          INFER_UNROLL
          for (int v = 0; v < kVectors; ++v) {
            hn::Store(hn::LoadN(Tag(), right + k * product.step + v * kWidth, lanes_in(v, columns)),
                      Tag(), panel + k * kColumns + v * kWidth);
          }
        }
        for (int64_t row = 0; row < product.rows; row += kRows) {
          add_tile(product, static_cast<const T*>(product.left) + row * product.depth + start,
                   panel, depth, static_cast<T*>(product.result) + row * product.step + column,
                   product.rows - row, columns, start == 0);
        }
      }
    }
  }
};

void multiply_typed(const TypedProduct& product) {
  if (product.dtype == DType::F64) return Multiplier<double>::run(product);
  size_of(product.dtype) == 4 ? Multiplier<std::uint32_t>::run(product)
                              : Multiplier<std::uint64_t>::run(product);
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, multiply_typed, (const TypedProduct& product), (product))

}  // namespace infer::cpu
#endif
