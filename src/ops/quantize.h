#pragma once

#include "core/graph.h"

// Between real numbers and the few levels that a narrow type has for them.
namespace infer {

/// (levels - zero) * scale, in the type of the scale. The inputs are levels, scale and zero, of one
/// rank. It is an operator so that a product of two can be found, and done on the levels.
struct Dequantize {
  static constexpr std::string_view kName = "Dequantize";
  static constexpr bool kIsPointwise = true;
  static Facts infer(Inputs inputs);
  static Values decompose(Inputs inputs);
};

/// Spreads the 256 levels of uint8 over the range of a float32 tensor, widened to include zero.
/// The outputs are levels, scale and zero, of one rank.
struct DynamicQuantize {
  static constexpr std::string_view kName = "DynamicQuantize";
  static Facts infer(Inputs inputs);
  std::optional<Op> changed(const AxisChange& /*change*/) const { return *this; }
  static Values decompose(Inputs inputs);
  static Dim flops(Inputs inputs, const Facts& /*outputs*/) {
    return 4 * product(inputs[0].shape());
  }
};

/// Levels, and what they stand for. The scale and the zero broadcast against them.
struct Quantized {
  Value levels;
  Value scale;
  Value zero;
};

Value dequantize(const Quantized& x);
/// The nearest levels, in the type of `zero`. Only a float type can do without saturating.
Value quantize(Value x, Value scale, Value zero, bool saturates = true);
Quantized quantize_dynamically(Value x);

struct Bounds {
  double low;
  double high;
};

/// The least and greatest finite values of an integer of up to 16 bits, or a float of up to 8.
std::optional<Bounds> bounds_of(DType dtype);
/// A cast to such a type, which turns what is out of its bounds into the nearest of them.
Value saturate(Value x, DType to);

/// Splits each uint8 into fields of `bits`, lowest first. The last axis grows to hold them.
Value unpack_bits(Value bytes, int bits);

}  // namespace infer
