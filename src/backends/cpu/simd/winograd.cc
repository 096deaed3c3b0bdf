#include "backends/cpu/simd/winograd.h"

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/winograd.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/result-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

// The polynomials are evaluated at 0, ±a, ±b and infinity. These points lose far fewer digits than
// the usual 1 and 2, and cost no more.
constexpr float kB = std::numbers::sqrt2_v<float>;
constexpr float kA = kB / 2;

HWY_INLINE Vector plus(Vector x, float factor, Vector y) { return hn::MulAdd(splat(factor), y, x); }
HWY_INLINE Vector minus(Vector x, float factor, Vector y) {
  return hn::NegMulAdd(splat(factor), y, x);
}

/// Each of these takes its operands from `in(i)` and gives its results to `out(i, vector)`.
template <class In, class Out>
HWY_INLINE void spread_input(const In& in, const Out& out) {
  const Vector d[6] = {in(0), in(1), in(2), in(3), in(4), in(5)};
  const Vector even_a = minus(d[4], 2, d[2]);
  const Vector odd_a = minus(d[3], 2, d[1]);
  const Vector even_b = minus(d[4], 0.5F, d[2]);
  const Vector odd_b = minus(d[3], 0.5F, d[1]);
  out(0, minus(hn::Add(d[0], d[4]), 2.5F, d[2]));
  out(1, plus(even_a, kA, odd_a));
  out(2, minus(even_a, kA, odd_a));
  out(3, plus(even_b, kB, odd_b));
  out(4, minus(even_b, kB, odd_b));
  out(5, minus(hn::Add(d[1], d[5]), 2.5F, d[3]));
}

template <class In, class Out>
HWY_INLINE void spread_filter(const In& in, const Out& out) {
  const Vector g[3] = {in(0), in(1), in(2)};
  const Vector even_a = plus(g[0], 0.5F, g[2]);
  const Vector even_b = plus(g[0], 2, g[2]);
  out(0, g[0]);
  out(1, plus(even_a, kA, g[1]));
  out(2, minus(even_a, kA, g[1]));
  out(3, plus(even_b, kB, g[1]));
  out(4, minus(even_b, kB, g[1]));
  out(5, g[2]);
}

/// The interpolation's denominators are applied here, where they cost nothing.
template <class In, class Out>
HWY_INLINE void collect_output(const In& in, const Out& out) {
  constexpr float kOfA = -2.0F / 3;
  constexpr float kOfB = 1.0F / 6;
  const Vector even_a = hn::Add(in(1), in(2));
  const Vector odd_a = hn::Sub(in(1), in(2));
  const Vector even_b = hn::Add(in(3), in(4));
  const Vector odd_b = hn::Sub(in(3), in(4));
  out(0, plus(plus(in(0), kOfA, even_a), kOfB, even_b));
  out(1, plus(hn::Mul(splat(kOfA * kA), odd_a), kOfB * kB, odd_b));
  out(2, hn::Mul(splat(1.0F / 3), hn::Sub(even_b, even_a)));
  out(3, plus(plus(in(5), kOfA * kA / 2, odd_a), kOfB * kB * 2, odd_b));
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
  if (!kIsSquare) return spread_input([&](int x) HWY_ATTR { return pixel(0, x); }, put);
  Vector half[6][6];
  for (int y = 0; y < 6; ++y) {
    spread_input([&](int x) HWY_ATTR { return pixel(y, x); },
                 [&](int x, Vector v) HWY_ATTR { half[y][x] = v; });
  }
  for (int x = 0; x < 6; ++x) {
    spread_input([&](int y) HWY_ATTR { return half[y][x]; },
                 [&](int y, Vector v) HWY_ATTR { put(y * 6 + x, v); });
  }
}

/// The patch is a copy, which the stores cannot be suspected of changing.
template <bool kIsSquare>
HWY_INLINE void transform_input_as(const InputPatch patch, int64_t channels, float* to,
                                   int64_t plane_step) {
  const bool is_inside = patch.down.first <= 0 && patch.down.last >= (kIsSquare ? 6 : 1) &&
                         patch.across.first <= 0 && patch.across.last >= 6;
  for (int64_t at = 0; at < channels; at += kLanes) {
    if (is_inside && at + kLanes <= channels) {
      transform_input_vector<kIsSquare, true>(patch, at, kLanes, to + at, plane_step);
    } else {
      transform_input_vector<kIsSquare, false>(patch, at, channels - at, to + at, plane_step);
    }
  }
}

void transform_input(const InputPatch& patch, int64_t channels, float* to, int64_t plane_step) {
  patch.is_square ? transform_input_as<true>(patch, channels, to, plane_step)
                  : transform_input_as<false>(patch, channels, to, plane_step);
}

template <class Stored>
void transform_filters_of(const FilterPatch patch, int64_t count, float* to, int64_t plane_step) {
  for (int64_t at = 0; at < count; at += kLanes) {
    const auto tap = [&](int number) HWY_ATTR {
      return patch.taps[number] ? load_widened(static_cast<const Stored*>(patch.taps[number]) + at)
                                : zero();
    };
    float* plane = to + at;
    const auto put = [&](int, Vector v)
                         HWY_ATTR { store(v, std::exchange(plane, plane + plane_step)); };
    if (!patch.is_square) {
      spread_filter(tap, put);
      continue;
    }
    Vector half[6][3];
    INFER_UNROLL
    for (int x = 0; x < 3; ++x) {
      spread_filter([&](int y) HWY_ATTR { return tap(y * 3 + x); },
                    [&](int y, Vector v) HWY_ATTR { half[y][x] = v; });
    }
    INFER_UNROLL
    for (const auto& line : half) spread_filter([&](int x) HWY_ATTR { return line[x]; }, put);
  }
}

void transform_filters(const FilterPatch& patch, int64_t count, float* to, int64_t plane_step) {
  with_stored_type(patch.dtype, [&]<class Stored>(Stored) {
    transform_filters_of<Stored>(patch, count, to, plane_step);
  });
}

/// One line of six planes, for one vector of columns. Each factor is made in registers, and used at
/// once.
template <class Stored, int kLine>
void multiply_line(const FewTiles& few, int64_t column) {
  constexpr int kTiles = FewTiles::kTiles;
  Vector sums[6][kTiles];
  float* const products = few.products + int64_t{kLine} * 6 * few.product_plane_step + column;
  const float* const inputs = few.inputs + int64_t{kLine} * 6 * few.input_plane_step;
  const auto for_each_sum = [&](const auto& visit) HWY_ATTR {
    INFER_UNROLL
    for (int x = 0; x < 6; ++x) {
      INFER_UNROLL
      for (int tile = 0; tile < kTiles; ++tile) {
        visit(sums[x][tile], products + x * few.product_plane_step + tile * few.step);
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
    Vector line[3] = {};
    INFER_UNROLL
    for (int x = 0; x < 3; ++x) {
      spread_filter([&](int y) HWY_ATTR { return load_widened(taps + (y * 3 + x) * few.tap_step); },
                    [&](int y, Vector v) HWY_ATTR { line[x] = y == kLine ? v : line[x]; });
    }
    spread_filter([&](int x) HWY_ATTR { return line[x]; },
                  [&](int x, Vector factor) HWY_ATTR {
                    INFER_UNROLL
                    for (int tile = 0; tile < kTiles; ++tile) {
                      const Vector input = splat(
                          inputs[x * few.input_plane_step + tile * FewTiles::kChannels + channel]);
                      sums[x][tile] = hn::MulAdd(factor, input, sums[x][tile]);
                    }
                  });
  }
  for_each_sum([](Vector sum, float* at) HWY_ATTR { store(sum, at); });
}

template <class Stored, int... kLines>
void multiply_lines(const FewTiles& few, std::integer_sequence<int, kLines...> /*lines*/) {
  for (int64_t column = 0; column < few.step; column += kLanes) {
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
void transform_output_vectors(const float* from, int64_t plane_step, const OutputPatch& patch,
                              int64_t at) {
  Vector half[4][6][kVectors];
  for (int x = 0; patch.is_square && x < 6; ++x) {
    INFER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      collect_output(
          [&](int y) HWY_ATTR { return load(from + (y * 6 + x) * plane_step + at + v * kLanes); },
          [&](int y, Vector sum) HWY_ATTR { half[y][x][v] = sum; });
    }
  }
  const int64_t step = patch.is_square ? kVectors * kLanes : plane_step;
  for (int64_t y = 0; y < patch.down.count; ++y) {
    const float* const sums = patch.is_square ? reinterpret_cast<const float*>(half[y]) : from + at;
    Registers<4, kVectors> line{patch.across.count,
                                std::min<int64_t>(kVectors * kLanes, patch.columns - at),
                                patch.across.row_step};
    INFER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      collect_output([&](int x) HWY_ATTR { return load(sums + x * step + v * kLanes); },
                     [&](int x, Vector sum) HWY_ATTR { line.at[x][v] = sum; });
    }
    const int64_t row = patch.first_row + y * patch.down.row_step;
    prefetch_result(patch.result, row + 4, 4, patch.first_column + at, line.columns);
    line.finish(patch.result, row, patch.first_column + at);
  }
}

void transform_output(const float* from, int64_t plane_step, const OutputPatch& patch) {
  constexpr int kWidest = kRegisters / 8;
  if (patch.columns > (kWidest - 1) * kLanes) {
    return transform_output_vectors<kWidest>(from, plane_step, patch, 0);
  }
  int64_t at = 0;
  for (; patch.columns - at > kLanes; at += int64_t{2} * kLanes) {
    transform_output_vectors<2>(from, plane_step, patch, at);
  }
  if (at < patch.columns) transform_output_vectors<1>(from, plane_step, patch, at);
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
               (const FilterPatch& patch, int64_t count, float* to, int64_t plane_step),
               (patch, count, to, plane_step))
INFER_DISPATCH(void, multiply_few_tiles, (const FewTiles& few), (few))
INFER_DISPATCH(bool, has_registers_for_few_tiles, (), ())
INFER_DISPATCH(void, transform_output,
               (const float* from, int64_t plane_step, const OutputPatch& patch),
               (from, plane_step, patch))

}  // namespace infer::cpu
#endif
