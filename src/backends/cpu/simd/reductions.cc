#include "backends/cpu/simd/reductions.h"

#include <limits>

#include "backends/cpu/simd/targets.h"
#include "core/element_type.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/reductions.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/fold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

template <class T, Reduction kKind>
struct Folder {
  using Tag = hn::ScalableTag<T>;
  using V = hn::Vec<Tag>;
  static constexpr int kWidth = hn::MaxLanes(Tag());

  static HWY_INLINE V identity() {
    using Limits = std::numeric_limits<T>;
    constexpr T kHighest = Limits::has_infinity ? Limits::infinity() : Limits::max();
    constexpr T kLowest = Limits::has_infinity ? -Limits::infinity() : Limits::min();
    if constexpr (kKind == Reduction::Min) return hn::Set(Tag(), kHighest);
    if constexpr (kKind == Reduction::Max) return hn::Set(Tag(), kLowest);
    return hn::Set(Tag(), kKind == Reduction::Product ? 1 : 0);
  }

  static HWY_INLINE V combine(V a, V b) {
    if constexpr (kKind == Reduction::Sum) return hn::Add(a, b);
    if constexpr (kKind == Reduction::Product) return hn::Mul(a, b);
    const V bound = kKind == Reduction::Min ? hn::Min(a, b) : hn::Max(a, b);
    if constexpr (std::is_floating_point_v<T>) {
      return hn::IfThenElse(hn::IsEitherNaN(a, b), hn::NaN(Tag()), bound);
    }
    return bound;
  }

  template <class Term>
  static HWY_INLINE V fold_all(int64_t count, const Term& term) {
    return fold(count, identity(), term, [](V a, V b) HWY_ATTR { return combine(a, b); });
  }

  /// A vector whose lanes together reduce to the row's result.
  static HWY_INLINE V fold_row(const T* x, int64_t length) {
    const int64_t whole = length / kWidth;
    const auto part = [=](int64_t number)
                          HWY_ATTR { return hn::LoadU(Tag(), x + number * kWidth); };
    V total = hn::LoadNOr(identity(), Tag(), x + whole * kWidth, length % kWidth);
    if (whole >= 8) return combine(total, fold_all(whole, part));
    for (int64_t number = 0; number < whole; ++number) total = combine(total, part(number));
    return total;
  }

  /// Halves the lanes of each row in two vectors, so that they fit in one.
  static HWY_INLINE V pair_up(V low, V high) {
    return combine(hn::ConcatEven(Tag(), high, low), hn::ConcatOdd(Tag(), high, low));
  }

  /// The lanes of a vector's worth of rows are reduced together, which costs one step for each row.
  static void rows(const T* x, int64_t rows, int64_t length, T* to) {
    V totals[kWidth];
    for (int64_t first = 0; first < rows; first += kWidth) {
      const int64_t count = std::min<int64_t>(kWidth, rows - first);
      for (int64_t row = 0; row < count; ++row) {
        totals[row] = fold_row(x + (first + row) * length, length);
      }
      for (int64_t left = count, lanes = kWidth; lanes > 1; lanes /= 2, left = (left + 1) / 2) {
        for (int64_t at = 0; at < left; at += 2) {
          totals[at / 2] = pair_up(totals[at], totals[std::min(at + 1, left - 1)]);
        }
      }
      hn::StoreN(totals[0], Tag(), to + first, count);
    }
  }

  static void columns(const T* x, int64_t rows, int64_t step, int64_t columns, T* to) {
    int64_t at = 0;
    for (; at + kWidth <= columns; at += kWidth) {
      const auto row = [=](int64_t r) HWY_ATTR { return hn::LoadU(Tag(), x + r * step + at); };
      hn::StoreU(fold_all(rows, row), Tag(), to + at);
    }
    if (const int64_t rest = columns - at) {
      const auto row = [=](int64_t r)
                           HWY_ATTR { return hn::LoadN(Tag(), x + r * step + at, rest); };
      hn::StoreN(fold_all(rows, row), Tag(), to + at, rest);
    }
  }
};

/// Calls `work(folder, x, to)` with the types of the reducer, and then divides `count` results.
template <class Work>
void reduce(const Reducer& reducer, const void* from, void* results, int64_t count,
            const Work& work) {
  with_machine_type(reducer.dtype, [&]<class T>(T) HWY_ATTR {
    const auto* const x = static_cast<const T*>(from);
    auto* const to = static_cast<T*>(results);
    switch (reducer.kind) {
      case Reduction::Product: work(Folder<T, Reduction::Product>(), x, to); break;
      case Reduction::Min: work(Folder<T, Reduction::Min>(), x, to); break;
      case Reduction::Max: work(Folder<T, Reduction::Max>(), x, to); break;
      default: work(Folder<T, Reduction::Sum>(), x, to);
    }
    if (reducer.divisor == 1) return;
    const auto divisor = static_cast<T>(reducer.divisor);
    for (int64_t at = 0; at < count; ++at) to[at] /= divisor;
  });
}

void reduce_rows(const Reducer& reducer, const void* x, int64_t rows, int64_t length, void* to) {
  reduce(reducer, x, to, rows, [=](auto folder, const auto* in, auto* out) HWY_ATTR {
    folder.rows(in, rows, length, out);
  });
}

void reduce_columns(const Reducer& reducer, const void* x, int64_t rows, int64_t step,
                    int64_t columns, void* to) {
  reduce(reducer, x, to, columns, [=](auto folder, const auto* in, auto* out) HWY_ATTR {
    folder.columns(in, rows, step, columns, out);
  });
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, reduce_rows,
               (const Reducer& reducer, const void* x, int64_t rows, int64_t length, void* to),
               (reducer, x, rows, length, to))
INFER_DISPATCH(void, reduce_columns,
               (const Reducer& reducer, const void* x, int64_t rows, int64_t step, int64_t columns,
                void* to),
               (reducer, x, rows, step, columns, to))

}  // namespace infer::cpu
#endif
