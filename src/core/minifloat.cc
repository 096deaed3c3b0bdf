#include "core/minifloat.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace infer {
namespace {

using std::uint32_t;

constexpr uint32_t kNone = ~uint32_t{0};
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// The last three are bit patterns without the sign, except that where NaN takes the place of
/// minus zero, it is the sign bit alone.
struct Format {
  int exponent_bits;
  int mantissa_bits;
  int bias;
  uint32_t largest;
  uint32_t infinity;
  uint32_t nan;

  uint32_t sign() const { return 1U << (exponent_bits + mantissa_bits); }
};

Format format_of(DType dtype) {
  switch (dtype) {
    case DType::F4E2M1: return {2, 1, 1, 0x7, kNone, kNone};
    case DType::F8E4M3: return {4, 3, 7, 0x7E, kNone, 0x7F};
    case DType::F8E4M3FNUZ: return {4, 3, 8, 0x7F, kNone, 0x80};
    case DType::F8E5M2: return {5, 2, 15, 0x7B, 0x7C, 0x7E};
    case DType::F8E5M2FNUZ: return {5, 2, 16, 0x7F, kNone, 0x80};
    case DType::BF16: return {8, 7, 127, 0x7F7F, 0x7F80, 0x7FC0};
    default: return {5, 10, 15, 0x7BFF, 0x7C00, 0x7E00};
  }
}

double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

/// E8M0 is a bare exponent, with no sign and no zero.
uint32_t encode_exponent(double value) {
  if (!(value > 0) || std::isinf(value)) return 0xFF;
  const int exponent = std::ilogb(value / 0.75) + 127;
  return static_cast<uint32_t>(std::clamp(exponent, 0, 0xFF));
}

}  // namespace

double decode_minifloat(DType dtype, uint32_t bits) {
  if (dtype == DType::F8E8M0) return bits == 0xFF ? kNaN : power_of_two(int(bits) - 127);
  const Format format = format_of(dtype);
  const uint32_t magnitude = bits & (format.sign() - 1);
  const double sign = bits & format.sign() ? -1 : 1;
  if (magnitude == format.infinity) return sign * std::numeric_limits<double>::infinity();
  if (magnitude > format.largest || bits == format.nan) return kNaN;
  const auto exponent = static_cast<int>(magnitude >> format.mantissa_bits);
  const uint32_t one = 1U << format.mantissa_bits;
  const uint32_t mantissa = (magnitude & (one - 1)) | (exponent > 0 ? one : 0);
  return sign * mantissa * power_of_two(std::max(exponent, 1) - format.bias - format.mantissa_bits);
}

uint32_t encode_minifloat(DType dtype, double value) {
  if (dtype == DType::F8E8M0) return encode_exponent(value);
  const Format format = format_of(dtype);
  const uint32_t sign = std::signbit(value) ? format.sign() : 0;
  if (std::isnan(value)) return format.nan == kNone ? format.sign() : sign | format.nan;
  const double size = std::min(std::abs(value), 0x1p200);
  const int exponent = size == 0 ? 1 - format.bias : std::max(std::ilogb(size), 1 - format.bias);
  // A mantissa that rounds up to the next power of two carries into the exponent, as it should.
  const auto mantissa =
      static_cast<uint32_t>(std::rint(size * power_of_two(format.mantissa_bits - exponent)));
  const uint32_t magnitude =
      (uint32_t(exponent + format.bias - 1) << format.mantissa_bits) + mantissa;
  if (magnitude > format.largest) {
    if (format.infinity != kNone) return sign | format.infinity;
    return sign | (format.nan == kNone ? format.largest : format.nan);
  }
  return magnitude == 0 && format.nan == format.sign() ? 0 : sign | magnitude;
}

}  // namespace infer
