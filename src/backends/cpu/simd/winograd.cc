#include "backends/cpu/simd/winograd.h"

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/winograd.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/result-inl.h"
#include "backends/cpu/simd/toom-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

using Square = Toom<6>;
using Line = Toom<8>;

/// Calls `work` with the taps of a form, as a constant.
template <class Work>
HWY_INLINE void with_taps(const TileForm& form, const Work& work) {
  switch (form.taps) {
    case 3: return work(std::integral_constant<int, 3>());
    case 4: return work(std::integral_constant<int, 4>());
    default: return work(std::integral_constant<int, 5>());
  }
}

template <bool kIsSquare, bool kIsInside>
HWY_INLINE void transform_input_vector(const InputPatch& patch, int64_t channel, int64_t count,
                                       float* to, int64_t plane_step) {
  const auto pixel = [&](int y, int x) HWY_ATTR {
    const auto has = [](const InputPatch::Span& span, int at) {
      return at >= span.first && at < span.last;
    };
    if (!kIsInside && !(has(patch.down, y) && has(patch.across, x))) return zero();
    const float* const at =
        patch.image + (patch.offset + y * patch.down.step + x * patch.across.step + channel);
    if (kIsSquare && x >= 2) prefetch_to_read(at + 4 * patch.across.step);  // For the next patch.
    return load(at, count);
  };
  const auto put = [&](int plane, Vector v) HWY_ATTR { store(v, to + plane * plane_step, count); };
  if (!kIsSquare) return Line::spread_input([&](int x) HWY_ATTR { return pixel(0, x); }, put);
  Vector half[6][6];
  for (int y = 0; y < 6; ++y) {
    Square::spread_input([&](int x) HWY_ATTR { return pixel(y, x); },
                         [&](int x, Vector v) HWY_ATTR { half[y][x] = v; });
  }
  for (int x = 0; x < 6; ++x) {
    Square::spread_input([&](int y) HWY_ATTR { return half[y][x]; },
                         [&](int y, Vector v) HWY_ATTR { put(y * 6 + x, v); });
  }
}

/// The patch is a copy, which the stores cannot be suspected of changing.
template <bool kIsSquare>
HWY_INLINE void transform_input_as(const InputPatch patch, int64_t channels, float* to,
                                   int64_t plane_step) {
  const bool is_inside = patch.down.first <= 0 && patch.down.last >= (kIsSquare ? 6 : 1) &&
                         patch.across.first <= 0 && patch.across.last >= (kIsSquare ? 6 : 8);
  for (int64_t at = 0; at < channels; at += kLanes) {
    if (is_inside && at + kLanes <= channels) {
      transform_input_vector<kIsSquare, true>(patch, at, kLanes, to + at, plane_step);
    } else {
      transform_input_vector<kIsSquare, false>(patch, at, channels - at, to + at, plane_step);
    }
  }
}

HWY_FLATTEN void transform_input(const InputPatch& patch, int64_t channels, float* to,
                                 int64_t plane_step) {
  patch.is_square ? transform_input_as<true>(patch, channels, to, plane_step)
                  : transform_input_as<false>(patch, channels, to, plane_step);
}

template <class Stored, class Spread>
HWY_INLINE void for_filter_vectors(const FilterPatch patch, int64_t channels, int64_t columns,
                                   float* to, int64_t plane_step, const Spread& spread) {
  for (int64_t first = 0; first < channels * patch.step; first += patch.step) {
    for (int64_t at = first; at < first + columns; at += kLanes, to += kLanes) {
      float* plane = to;
      spread(
          [&](int tap) HWY_ATTR {
            const auto* const from = static_cast<const Stored*>(patch.taps[tap]);
            return from ? load_widened(from + at) : zero();
          },
          [&](int, Vector v) HWY_ATTR { store(v, std::exchange(plane, plane + plane_step)); });
    }
  }
}

template <class In, class Out>
HWY_INLINE void spread_square_filter(const In& tap, const Out& put) {
  Vector half[6][3];
  INFER_UNROLL
  for (int x = 0; x < 3; ++x) {
    Square::spread_filter<3>([&](int y) HWY_ATTR { return tap(y * 3 + x); },
                             [&](int y, Vector v) HWY_ATTR { half[y][x] = v; });
  }
  INFER_UNROLL
  for (const auto& line : half) {
    Square::spread_filter<3>([&](int x) HWY_ATTR { return line[x]; }, put);
  }
}

template <class Stored>
HWY_FLATTEN void transform_filters_of(const FilterPatch& patch, int64_t channels, int64_t columns,
                                      float* to, int64_t plane_step) {
  const auto run = [&](const auto& spread) HWY_ATTR {
    for_filter_vectors<Stored>(patch, channels, columns, to, plane_step, spread);
  };
  if (patch.form.is_square) {
    return run([](const auto& tap, const auto& put) HWY_ATTR { spread_square_filter(tap, put); });
  }
  with_taps(patch.form, [&](auto taps) HWY_ATTR {
    run([](const auto& tap, const auto& put)
            HWY_ATTR { Line::spread_filter<decltype(taps)::value>(tap, put); });
  });
}

void transform_filters(const FilterPatch& patch, int64_t channels, int64_t columns, float* to,
                       int64_t plane_step) {
  with_stored_type(patch.dtype, [&]<class Stored>(Stored) {
    transform_filters_of<Stored>(patch, channels, columns, to, plane_step);
  });
}

/// One line of six planes, for one vector of columns. Each factor is made in registers, and used at
/// once.
template <class Stored, int kLine>
HWY_FLATTEN void multiply_line(const FewTiles& few, int64_t column) {
  constexpr int kTiles = FewTiles::kTiles;
  Vector sums[6][kTiles];
  float* const products = few.products + int64_t{kLine} * 6 * few.product_plane_step + column;
  const float* const inputs = few.inputs + int64_t{kLine} * 6 * few.input_plane_step;
  const auto for_each_sum = [&](const auto& visit) HWY_ATTR {
    INFER_UNROLL
    for (int x = 0; x < 6; ++x) {
      INFER_UNROLL
      for (int tile = 0; tile < kTiles; ++tile) {
        visit(sums[x][tile], products + x * few.product_plane_step + tile * few.columns);
      }
    }
  };
  for_each_sum([&](Vector& sum, const float* at)
                   HWY_ATTR { sum = few.accumulates ? load(at) : zero(); });
  const Stored* taps = static_cast<const Stored*>(few.taps) + column;
  // Each pass fetches its share of one or two taps of the next channels.
  const Stored* upcoming =
      static_cast<const Stored*>(few.upcoming) + kLine * few.tap_step + column * few.channels;
  for (int64_t channel = 0; channel < few.channels;
       ++channel, taps += few.step, upcoming += kLanes) {
    __builtin_prefetch(upcoming, 0, 2);
    if (kLine < 3) __builtin_prefetch(upcoming + 6 * few.tap_step, 0, 2);
    Vector line[3];
    clear(line);
    INFER_UNROLL
    for (int x = 0; x < 3; ++x) {
      Square::spread_filter<3>(
          [&](int y) HWY_ATTR { return load_widened(taps + (y * 3 + x) * few.tap_step); },
          [&](int y, Vector v) HWY_ATTR { line[x] = y == kLine ? v : line[x]; });
    }
    Square::spread_filter<3>(
        [&](int x) HWY_ATTR { return line[x]; },
        [&](int x, Vector factor) HWY_ATTR {
          INFER_UNROLL
          for (int tile = 0; tile < kTiles; ++tile) {
            const Vector input =
                splat(inputs[x * few.input_plane_step + tile * FewTiles::kChannels + channel]);
            sums[x][tile] = hn::MulAdd(factor, input, sums[x][tile]);
          }
        });
  }
  for_each_sum([](Vector sum, float* at) HWY_ATTR { store(sum, at); });
}

template <class Stored, int... kLines>
void multiply_lines(const FewTiles& few, std::integer_sequence<int, kLines...> /*lines*/) {
  for (int64_t column = 0; column < few.columns; column += kLanes) {
    (multiply_line<Stored, kLines>(few, column), ...);
  }
}

void multiply_few_tiles(const FewTiles& few) {
  with_stored_type(few.dtype, [&]<class Stored>(Stored) {
    multiply_lines<Stored>(few, std::make_integer_sequence<int, 6>());
  });
}

bool has_registers_for_few_tiles() { return kRegisters >= 32; }

template <int kVectors>
HWY_FLATTEN void transform_output_vectors(const float* from, int64_t plane_step,
                                          const OutputPatch& patch, const Result& result,
                                          int64_t first_column, int64_t columns) {
  const bool is_square = patch.form.is_square;
  Vector half[4][6][kVectors];
  for (int x = 0; is_square && x < 6; ++x) {
    INFER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      Square::collect_output<4>(
          [&](int y) HWY_ATTR { return load(from + (y * 6 + x) * plane_step + v * kLanes); },
          [&](int y, Vector sum) HWY_ATTR { half[y][x][v] = sum; });
    }
  }
  for (int64_t y = 0; y < patch.down.count; ++y) {
    Registers<6, kVectors> line{patch.across.count, columns, {patch.across.row_step}};
    line.transform([](Vector) HWY_ATTR { return zero(); });
    const auto collect = [&](const auto& one) HWY_ATTR {
      INFER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        one(v, [&](int x, Vector sum) HWY_ATTR { line.at[x][v] = sum; });
      }
    };
    if (is_square) {
      collect([&](int v, const auto& put) HWY_ATTR {
        Square::collect_output<4>([&](int x) HWY_ATTR { return half[y][x][v]; }, put);
      });
    } else {
      with_taps(patch.form, [&](auto taps) HWY_ATTR {
        collect([&](int v, const auto& put) HWY_ATTR {
          Line::collect_output<9 - decltype(taps)::value>(
              [&](int x) HWY_ATTR { return load(from + x * plane_step + v * kLanes); }, put);
        });
      });
    }
    const int64_t row = patch.first_row + y * patch.down.row_step;
    prefetch_result(result, row + line.rows, line.rows, first_column, line.columns);
    line.store_before_tail(result, row, first_column);
  }
}

void transform_output(const float* from, int64_t plane_step, const OutputPatch& patch,
                      const Result& result, int64_t first_column, int64_t columns) {
  with_vectors(columns, [&](auto vectors) {
    transform_output_vectors<vectors>(from, plane_step, patch, result, first_column, columns);
  });
  for (int64_t y = 0; y < patch.down.count; ++y) {
    result.run_tail(patch.first_row + y * patch.down.row_step, patch.across.count, first_column,
                    columns, patch.across.row_step);
  }
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, transform_input,
               (const InputPatch& patch, int64_t channels, float* to, int64_t plane_step),
               (patch, channels, to, plane_step))
INFER_DISPATCH(void, transform_filters,
               (const FilterPatch& patch, int64_t channels, int64_t columns, float* to,
                int64_t plane_step),
               (patch, channels, columns, to, plane_step))
INFER_DISPATCH(void, multiply_few_tiles, (const FewTiles& few), (few))
INFER_DISPATCH(bool, has_registers_for_few_tiles, (), ())
INFER_DISPATCH(void, transform_output,
               (const float* from, int64_t plane_step, const OutputPatch& patch,
                const Result& result, int64_t first_column, int64_t columns),
               (from, plane_step, patch, result, first_column, columns))

}  // namespace infer::cpu
#endif
