#pragma once

#include "ops/conv.h"
#include "ops/quantize.h"

namespace infer {

/// A `MatMul` or a `Conv` of bytes, each less its zero, summed exactly in 32 bits. The inputs are
/// left, right, left zero and right zero, of one rank. Padding stands for zero, not for level 0.
struct IntegerProduct {
  static constexpr std::string_view kName = "IntegerProduct";
  auto fields() const { return std::tie(core, dtype); }
  std::string_view name() const { return core.as<Conv>() ? "IntegerConv" : "IntegerMatMul"; }
  Facts infer(Inputs inputs) const;
  std::optional<AxisLinks> along(Inputs inputs, int axis) const;
  Values decompose(Inputs inputs) const;
  Dim flops(Inputs inputs, const Facts& outputs) const { return core.flops(inputs, outputs); }

  /// How many products go into one sum.
  Dim depth(Inputs inputs) const;
  /// The greatest depth at which float32 still holds every partial sum exactly.
  static int64_t exact_float_depth(Inputs inputs);

  Op core;
  /// int32, or float32 for the sums rounded to that.
  DType dtype = DType::I32;
};

inline bool is_byte(DType dtype) { return dtype == DType::U8 || dtype == DType::I8; }

// These give the sums, and so ignore the scales. The matrices may have any rank, as NumPy's may.
Value integer_matmul(const Quantized& a, const Quantized& b, DType dtype);
Value integer_conv(const Conv& conv, const Quantized& x, const Quantized& filters, DType dtype);

// These give what the sums stand for, in float32. No scale may vary along the depth.
Value quantized_matmul(const Quantized& a, const Quantized& b);
Value quantized_conv(const Conv& conv, const Quantized& x, const Quantized& filters);

}  // namespace infer
