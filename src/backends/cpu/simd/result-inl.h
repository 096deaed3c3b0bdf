// How a kernel turns a tile of registers into part of its result.
#if defined(INFER_SIMD_RESULT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFER_SIMD_RESULT_INL_H
#undef INFER_SIMD_RESULT_INL_H
#else
#define INFER_SIMD_RESULT_INL_H
#endif

#include "backends/cpu/simd/math-inl.h"
#include "backends/cpu/simd/result.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {

/// In a row of a tile, and so of a panel.
inline constexpr int kMostVectors = kRegisters / 8;

/// Calls `work` with the number of vectors that hold these columns, as a constant.
template <int kVectors = kMostVectors, class Work>
HWY_INLINE void with_vectors(int64_t columns, const Work& work) {
  if constexpr (kVectors > 1) {
    if (columns <= (kVectors - 1) * kLanes) return with_vectors<kVectors - 1>(columns, work);
  }
  work(std::integral_constant<int, kVectors>());
}

/// Starts to fetch the memory that finishing this part of the result will touch.
HWY_INLINE void prefetch_result(const Result& result, int64_t row, int64_t rows, int64_t column,
                                int64_t columns) {
  constexpr int kLineBytes = 64;
  const auto fetch = [&](const auto* matrix, int64_t step, bool is_written) HWY_ATTR {
    for (int64_t at = 0; at < columns; at += kLineBytes / sizeof(*matrix)) {
      const auto* next = matrix + row * step + column + at;
      _Pragma("GCC unroll 2") for (int64_t r = 0; r < rows; ++r, next += step) {
        is_written ? prefetch_to_write(next) : prefetch_to_read(next);
      }
    }
  };
  result.bytes ? fetch(result.bytes, result.row_step, true)
               : fetch(result.data, result.row_step, true);
  if (const Tile* residual = result.epilogue ? result.epilogue->residual() : nullptr) {
    fetch(residual->data, residual->row_step, false);
  }
}

/// Starts to fetch these columns of a row that every row of a result needs, such as a bias.
/// Streaming the weights pushes such rows out of the caches, and a product of few rows would wait
/// for each.
HWY_INLINE void prefetch_columns(const void* row, int64_t columns) {
  constexpr int kLineFloats = 16;
  for (int64_t at = 0; at < columns; at += kLineFloats) {
    prefetch_to_read(static_cast<const float*>(row) + at);
  }
}

HWY_INLINE void prefetch_operands(const Result& result, int64_t column, int64_t columns) {
  if (!result.epilogue) return;
  for (const Tile& operand : result.epilogue->operands()) {
    if (operand.row_step == 0) prefetch_columns(operand.from(0, column).data, columns);
  }
}

/// Where the rows of a tile lie in the result, counted from the row that a call names.
struct EvenRows {
  int64_t operator[](int r) const { return r * stride; }

  int64_t stride = 1;
};

/// `kRows` by `kVectors` registers, of which the first `rows` rows and `columns` floats count.
template <int kRows, int kVectors, class Places = EvenRows>
struct Registers {
  /// Calls `visit(vector, row, first column, floats that count)`.
  template <class Visit>
  HWY_INLINE void for_each(const Visit& visit) {
    if (columns == kVectors * kLanes) return for_each_within(kLanes, visit);
    for_each_within(columns - (kVectors - 1) * kLanes, visit);
  }

  template <class Visit>
  HWY_INLINE void for_each_within(int64_t last_count, const Visit& visit) {
    INFER_UNROLL
    for (int r = 0; r < kRows; ++r) {
      if (r >= rows) break;
      INFER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        visit(at[r][v], r, v * kLanes, v + 1 < kVectors ? kLanes : last_count);
      }
    }
  }

  template <class Function>
  HWY_INLINE void transform(const Function& function) {
    INFER_UNROLL
    for (int r = 0; r < kRows; ++r) {
      INFER_UNROLL
      for (int v = 0; v < kVectors; ++v) at[r][v] = function(at[r][v]);
    }
  }

  template <class Function>
  HWY_INLINE void combine(const Tile operand, const Function& function) {
    if (operand.row_step == 0) {
      INFER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const int64_t count = v + 1 < kVectors ? kLanes : columns - v * kLanes;
        const Vector same = operand.column_step == 0 ? splat(*operand.data)
                                                     : load(operand.data + v * kLanes, count);
        INFER_UNROLL
        for (int r = 0; r < kRows; ++r) at[r][v] = function(at[r][v], same);
      }
    } else if (operand.column_step == 0) {
      for_each_within(kLanes, [&](Vector& x, int r, int, int64_t) HWY_ATTR {
        x = function(x, splat(operand.data[places[r] * operand.row_step]));
      });
    } else {
      for_each([&](Vector& x, int r, int column, int64_t count) HWY_ATTR {
        x = function(x, load(operand.data + places[r] * operand.row_step + column, count));
      });
    }
  }

  /// Stores them at this row and column of the result, through its epilogue.
  HWY_INLINE void finish(const Result& result, int64_t row, int64_t column) {
    store_before_tail(result, row, column);
    result.run_tail(row, rows, column, columns, places.stride);
  }

  /// As `finish`, for a small tile, whose kernel runs the epilogue's tail once for many.
  HWY_INLINE void store_before_tail(const Result& result, int64_t row, int64_t column) {
    run_head(result, row, column);
    store_floats(result, row, column);
  }

  /// The same, for a kernel that `kStoresBytes`.
  HWY_INLINE void store_floats_or_bytes(const Result& result, int64_t row, int64_t column) {
    run_head(result, row, column);
    if (!result.bytes) return store_floats(result, row, column);
    std::uint8_t* const to = result.bytes + row * result.row_step + column;
    const int64_t step = result.row_step;
    for_each([&](Vector x, int r, int first,
                 int64_t count) HWY_ATTR __attribute__((always_inline)) {
      const hn::Rebind<std::uint8_t, Floats> bytes;
      const auto levels = saturated<std::uint8_t>(x);
      std::uint8_t* const place = to + places[r] * step + first;
      count == kLanes ? hn::StoreU(levels, bytes, place) : hn::StoreN(levels, bytes, place, count);
    });
  }

  HWY_INLINE void run_head(const Result& result, int64_t row, int64_t column) {
    if (!result.epilogue) return;
    for (const auto& [fn, number] : result.epilogue->head()) {
      apply(fn, result.epilogue->operand(number).from(row, column));
    }
  }

  HWY_INLINE void store_floats(const Result& result, int64_t row, int64_t column) {
    float* const to = result.data + row * result.row_step + column;
    const int64_t step = result.row_step;
    for_each([&](Vector x, int r, int first, int64_t count)
                 HWY_ATTR { store(x, to + places[r] * step + first, count); });
  }

  HWY_INLINE void apply(Fn fn, const Tile operand) {
    if (fn == Fn::Add) {
      combine(operand, [](Vector a, Vector b) HWY_ATTR { return hn::Add(a, b); });
    } else if (fn == Fn::Max) {
      transform([bound = splat(*operand.data)](Vector x) HWY_ATTR { return at_least(bound, x); });
    } else if (fn == Fn::Mul) {
      combine(operand, [](Vector a, Vector b) HWY_ATTR { return hn::Mul(a, b); });
    } else if (fn == Fn::Min) {
      transform([bound = splat(*operand.data)](Vector x) HWY_ATTR { return at_most(bound, x); });
    } else if (fn == Fn::Round) {
      transform([](Vector x) HWY_ATTR { return hn::Round(x); });
    } else {
      transform([](Vector x) HWY_ATTR { return hard_swish(x); });
    }
  }

  int64_t rows;
  int64_t columns;
  Places places = {};
  Vector at[kRows][kVectors];
};

}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
