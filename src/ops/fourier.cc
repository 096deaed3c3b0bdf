#include "ops/fourier.h"

#include <complex>
#include <numbers>

#include "core/element_type.h"
#include "core/pacer.h"
#include "ops/checks.h"

namespace infer {
namespace {

using Complex = std::complex<double>;

/// Unlike `*`, it does not stop to rescue infinities.
Complex times(Complex a, Complex b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// The point `step / steps` of a clockwise turn around the unit circle, exact at its quarters.
Complex turned(int64_t step, int64_t steps) {
  const int64_t quarters = 4 * step / steps;
  const double rest = static_cast<double>(4 * step % steps) / static_cast<double>(steps);
  Complex point = std::polar(1.0, -std::numbers::pi / 2 * rest);
  for (int64_t i = 0; i < quarters; ++i) point = {point.imag(), -point.real()};
  return point;
}

/// Complex numbers that count against the memory limit.
class Signal {
 public:
  explicit Signal(int64_t length) : numbers_(Tensor::zeros(DType::F64, {length, 2})) {}
  Complex* data() const { return first_element<Complex>(numbers_); }
  Complex& operator[](int64_t at) const { return data()[at]; }

 private:
  Tensor numbers_;
};

/// The prime factors, if none is so large that a pass for it would be slow.
std::optional<Shape> small_factors(int64_t length) {
  constexpr int64_t kLargest = 61;
  Shape factors;
  for (int64_t factor = 2; factor <= kLargest; ++factor) {
    for (; length % factor == 0; length /= factor) factors.push_back(factor);
  }
  return length == 1 ? std::optional(factors) : std::nullopt;
}

/// Stockham's transform: a pass for each prime factor, back and forth between two buffers.
class Passes {
 public:
  explicit Passes(int64_t length)
      : length_(length), factors_(small_factors(length).value()), roots_(length) {
    Pacer pacer;
    for (int64_t i = 0; i < length; ++i) roots_[i] = pacer.paced(turned)(i, length);
  }

  int64_t length() const { return length_; }

  /// The result is in `signal`, which may have changed places with `spare`.
  void run(Complex*& signal, Complex*& spare) const {
    int64_t stride = 1;
    for (const int64_t factor : factors_) {
      if (constexpr int64_t kLong = 1 << 16; length_ > kLong) poll_cancellation();
      const int64_t part = length_ / factor;
      for (int64_t start = 0; start < part; start += stride) {
        const Complex* const from = signal + start;
        Complex* const to = spare + start * factor;
        factor == 2 ? halve(from, to, stride, start) : split(from, to, stride, start, factor);
      }
      stride *= factor;
      std::swap(signal, spare);
    }
  }

 private:
  void halve(const Complex* from, Complex* to, int64_t stride, int64_t start) const {
    const Complex root = roots_[start];
    for (int64_t i = 0; i < stride; ++i) {
      const Complex a = from[i];
      const Complex b = from[i + length_ / 2];
      to[i] = a + b;
      to[i + stride] = times(a - b, root);
    }
  }

  void split(const Complex* from, Complex* to, int64_t stride, int64_t start, int64_t ways) const {
    const int64_t part = length_ / ways;
    for (int64_t way = 0; way < ways; ++way, to += stride) {
      std::fill_n(to, stride, 0);
      for (int64_t term = 0, angle = start * way; term < ways; ++term) {
        const Complex root = roots_[angle];
        for (int64_t i = 0; i < stride; ++i) to[i] += times(from[term * part + i], root);
        angle += way * part;
        if (angle >= length_) angle -= length_;
      }
    }
  }

  int64_t length_;
  Shape factors_;
  Signal roots_;
};

/// A transform of any length. One with a large prime factor is done as Bluestein did: as a
/// convolution with a chirp, by longer transforms.
class Transform {
 public:
  explicit Transform(int64_t length)
      : length_(length),
        passes_(small_factors(length) ? length : int64_t(std::bit_ceil<size_t>(2 * length))),
        chirp_(convolves() ? length : 0),
        filter_(convolves() ? room() : 0) {
    if (!convolves()) return;
    const Signal work(2 * room());
    Complex* signal = work.data();
    Complex* spare = signal + room();
    Pacer pacer;
    for (int64_t i = 0, square = 0; i < length; square = (square + 2 * i++ + 1) % (2 * length)) {
      pacer.tick();
      chirp_[i] = turned(square, 2 * length);
      signal[i] = signal[(room() - i) % room()] = std::conj(chirp_[i]) / double(room());
    }
    passes_.run(signal, spare);
    std::copy_n(signal, room(), filter_.data());
  }

  /// The length of each of the two buffers.
  int64_t room() const { return passes_.length(); }

  void run(Complex*& signal, Complex*& spare) const {
    if (!convolves()) return passes_.run(signal, spare);
    for (int64_t i = 0; i < room(); ++i) signal[i] = i < length_ ? times(signal[i], chirp_[i]) : 0;
    passes_.run(signal, spare);
    for (int64_t i = 0; i < room(); ++i) signal[i] = std::conj(times(signal[i], filter_[i]));
    passes_.run(signal, spare);
    for (int64_t i = 0; i < length_; ++i) signal[i] = times(std::conj(signal[i]), chirp_[i]);
  }

 private:
  bool convolves() const { return room() != length_; }

  int64_t length_;
  Passes passes_;
  Signal chirp_;
  Signal filter_;
};

}  // namespace

Facts Fourier::infer(Inputs inputs) const {
  const Value x = inputs[0];
  require_float(x);
  if (x.size(-1) != 1 && !ask_equal(x.size(-1), 2)) {
    fail("a signal's last axis must have size 1 or 2, not ", x.size(-1).hint());
  }
  if (x.size(-2) == 0) fail("a transform's length must be positive");
  Dims shape = x.shape();
  shape[x.rank() - 2] = bins;
  shape.back() = 2;
  return {{x.dtype(), shape}};
}

void Fourier::evaluate(const Evaluation& call, const ForRanges& for_ranges) const {
  const auto [rows, length, parts] = AroundAxis(call.inputs[0].shape(), call.inputs[0].rank() - 2);
  const int64_t kept = call.sizes(bins);
  const Transform transform(length);
  // The inverse is the forward transform, with both ends conjugated.
  const double sign = inverse ? -1 : 1;
  const double scale = inverse ? 1 / static_cast<double>(length) : 1;
  with_float_type(call.inputs[0].dtype(), [&]<class T>(T) {
    for_ranges(rows, length, [&](int64_t first, int64_t last) {
      const Signal work(2 * transform.room());
      Complex* signal = work.data();
      Complex* spare = signal + transform.room();
      const T* x = first_element<T>(call.inputs[0]) + first * length * parts;
      T* y = first_element<T>(call.outputs[0]) + first * kept * 2;
      for (int64_t row = first; row < last; ++row) {
        for (int64_t i = 0; i < length; ++i, x += parts) {
          signal[i] = {x[0], parts == 2 ? sign * x[1] : 0};
        }
        transform.run(signal, spare);
        for (const Complex& term : std::span(signal, kept)) {
          *y++ = static_cast<T>(scale * term.real());
          *y++ = static_cast<T>(scale * sign * term.imag());
        }
      }
    });
  });
}

}  // namespace infer
