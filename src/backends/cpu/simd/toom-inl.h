// The three transforms of a convolution along a line by Toom and Cook's method. The pixels and the
// taps are polynomials, which are evaluated at 0, at pairs of points ±p and at infinity. Those
// values are multiplied, and the result is interpolated from the products.
#if defined(INFER_SIMD_TOOM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFER_SIMD_TOOM_INL_H
#undef INFER_SIMD_TOOM_INL_H
#else
#define INFER_SIMD_TOOM_INL_H
#endif

#include <array>
#include <numbers>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {

/// Each transform takes its operands from `in(i)` and gives its results to `out(i, vector)`.
template <int kPoints>
class Toom {
 public:
  template <class In, class Out>
  static HWY_INLINE void spread_input(const In& in, const Out& out) {
    Vector pixels[kPoints];
    unrolled<kPoints>([&](auto i) HWY_ATTR { pixels[i] = in(i); });
    // The sum of every second pixel from `first` on, each times its coefficient.
    const auto weigh = [&](auto without, int first) HWY_ATTR {
      constexpr int kDegree = without < kPairs ? kPairs - 1 : kPairs;
      constexpr auto kCoefficients = vanishing(without);
      Vector sum = pixels[first + 2 * kDegree];
      unrolled<kDegree>([&](auto i)
                            HWY_ATTR { sum = plus(sum, kCoefficients[i], pixels[first + 2 * i]); });
      return sum;
    };
    out(0, weigh(std::integral_constant<int, kPairs>(), 0));
    unrolled<kPairs>([&](auto pair)
                         HWY_ATTR { give_pair(pair, weigh(pair, 2), weigh(pair, 1), out); });
    out(kPoints - 1, weigh(std::integral_constant<int, kPairs>(), 1));
  }

  template <int kTaps, class In, class Out>
  static HWY_INLINE void spread_filter(const In& in, const Out& out) {
    Vector taps[kTaps];
    unrolled<kTaps>([&](auto i) HWY_ATTR { taps[i] = in(i); });
    out(0, taps[0]);
    unrolled<kPairs>([&](auto pair) HWY_ATTR {
      Vector sums[2] = {taps[0], taps[1]};
      unrolled<kTaps - 2>([&](auto i) HWY_ATTR {
        constexpr auto kFactor = float(power(point(decltype(pair)::value), i / 2 * 2 + 2));
        sums[i % 2] = plus(sums[i % 2], kFactor, taps[i + 2]);
      });
      give_pair(pair, sums[0], sums[1], out);
    });
    out(kPoints - 1, taps[kTaps - 1]);
  }

  /// The interpolation's denominators are applied here, where they cost nothing.
  template <int kPixels, class In, class Out>
  static HWY_INLINE void collect_output(const In& in, const Out& out) {
    Vector sums[2][kPairs];
    unrolled<kPairs>([&](auto pair) HWY_ATTR {
      sums[0][pair] = hn::Add(in(2 * pair + 1), in(2 * pair + 2));
      sums[1][pair] = hn::Sub(in(2 * pair + 1), in(2 * pair + 2));
    });
    unrolled<kPixels>([&](auto pixel) HWY_ATTR {
      constexpr int kPixel = pixel;
      constexpr bool kIsEnd = kPixel == 0 || kPixel == kPixels - 1;
      Vector sum = kIsEnd ? in(kPixel == 0 ? 0 : kPoints - 1) : zero();
      if (kPixel == 0 && kPairs % 2 == 1) sum = hn::Neg(sum);  // The points' product is 1.
      unrolled<kPairs>([&](auto pair) HWY_ATTR {
        constexpr auto kFactor = float(power(point(pair), kPixel) / denominator(pair));
        sum = plus(sum, kFactor, sums[kPixel % 2][pair]);
      });
      out(kPixel, sum);
    });
  }

 private:
  static constexpr int kPairs = kPoints / 2 - 1;

  /// Points that lie evenly about 1 lose the fewest digits.
  static constexpr double point(int pair) {
    if (kPairs == 2) return std::array{std::numbers::sqrt2 / 2, std::numbers::sqrt2}[pair];
    return std::array{0.5, 1.0, 2.0}[pair];
  }
  static constexpr double power(double x, int n) { return n == 0 ? 1 : x * power(x, n - 1); }

  /// The polynomial in x² that is zero at every pair but one. The constant comes first.
  static constexpr std::array<double, kPairs + 1> vanishing(int without) {
    std::array<double, kPairs + 1> terms{1};
    for (int pair = 0; pair < kPairs; ++pair) {
      for (int i = kPairs; i >= 0 && pair != without; --i) {
        terms[i] = (i > 0 ? terms[i - 1] : 0) - power(point(pair), 2) * terms[i];
      }
    }
    return terms;
  }

  static constexpr double denominator(int pair) {
    const double square = power(point(pair), 2);
    double product = 2 * square;
    for (int other = 0; other < kPairs; ++other) {
      if (other != pair) product *= square - power(point(other), 2);
    }
    return product;
  }

  template <int kCount, class Visit>
  static HWY_INLINE void unrolled(const Visit& visit) {
    [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) HWY_ATTR {
      (visit(std::integral_constant<int, kIndex>()), ...);
    }(std::make_integer_sequence<int, kCount>());
  }

  static HWY_INLINE Vector plus(Vector x, double factor, Vector y) {
    return factor == 1 ? hn::Add(x, y) : hn::MulAdd(splat(float(factor)), y, x);
  }

  template <class Pair, class Out>
  static HWY_INLINE void give_pair(Pair pair, Vector even, Vector odd, const Out& out) {
    constexpr auto kPoint = float(point(Pair::value));
    out(2 * pair + 1, plus(even, kPoint, odd));
    out(2 * pair + 2, kPoint == 1 ? hn::Sub(even, odd) : hn::NegMulAdd(splat(kPoint), odd, even));
  }
};

}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
