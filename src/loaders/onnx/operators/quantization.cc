#include "loaders/onnx/operators/quantization.h"

#include "loaders/onnx/operator_table.h"
#include "loaders/onnx/operators/windows.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/integer_product.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

Value zero_of(const Importer& in, int index, DType dtype) {
  const Value given = in.optional_input(index);
  return given ? given : in.constant(Tensor::zeros(dtype, {}));
}

/// A scale or a zero, ready to be broadcast against a tensor of this rank.
Value spread(Value parameter, int64_t axis, int rank) {
  if (product(parameter.shape()) == 1) return reshape(parameter, {});
  return parameter.rank() == 1 ? along_axis(parameter, normalize_axis(axis, rank), rank)
                               : parameter;
}

/// Calls `work(x, scale, zero)` with the three lined up: by tensor, by axis or by block.
template <class Work>
Value lined_up(const Importer& in, Value zero, const Work& work) {
  const Value x = in.input(0);
  const int64_t block = in.integer("block_size", 0);
  if (block < 0) fail("a block cannot have size ", block);
  if (block == 0) {
    const auto fit = [&](Value parameter) {
      parameter = spread(parameter, in.integer("axis", 1), x.rank());
      broadcast_to(parameter, x.shape());  // Refuses one that would enlarge the result.
      return parameter;
    };
    return work(x, fit(in.input(1)), fit(zero));
  }

  const int axis = in.axis("axis", 1);
  Dims blocks = x.shape();
  blocks[axis] = ceil_div(x.size(axis), block);
  const bool is_even = ask_equal(blocks[axis] * block, x.size(axis));
  const auto split = [&](Value y, Dim length) {
    Dims shape = blocks;
    shape.insert(shape.begin() + axis + 1, length);
    return reshape(y, shape);
  };
  const auto fit = [&](Value parameter) {
    if (product(parameter.shape()) == 1) return reshape(parameter, {});
    require_shape(parameter, blocks, "the scale and the zero point");
    return is_even ? split(parameter, 1)
                   : slice(repeat_along(parameter, axis, block), axis, 0, x.size(axis));
  };
  return reshape(work(is_even ? split(x, block) : x, fit(in.input(1)), fit(zero)), x.shape());
}

std::optional<DType> stated_dtype(const Importer& in, std::string_view name) {
  return in.integer(name, 0) == 0 ? std::nullopt : in.dtype(name);
}

Values quantize_linear(Importer& in) {
  const auto stated = stated_dtype(in, "output_dtype");
  const Value zeros = zero_of(in, 2, stated.value_or(DType::U8));
  if (stated && *stated != zeros.dtype()) {
    fail("the output is to be ", *stated, ", but its zero point is ", zeros.dtype());
  }
  const DType scales = in.input(1).dtype();
  const DType precision =
      stated_dtype(in, "precision")
          .value_or(is_float(scales) && scales != DType::F8E8M0 ? scales : DType::F32);
  return {lined_up(in, zeros, [&](Value x, Value scale, Value zero) {
    return quantize(cast(x, precision), cast(scale, precision), zero, in.flag("saturate", true));
  })};
}

Values dequantize_linear(Importer& in) {
  const DType dtype = stated_dtype(in, "output_dtype").value_or(in.input(1).dtype());
  return {lined_up(in, zero_of(in, 2, in.input(0).dtype()), [&](Value x, Value scale, Value zero) {
    return cast(dequantize({x, scale.dtype() == dtype ? scale : at_least_f32(scale), zero}), dtype);
  })};
}

Values dynamic_quantize_linear(Importer& in) {
  const auto [levels, scale, zero] = quantize_dynamically(in.input(0));
  return {levels, scale, zero};
}

Values matmul_integer(Importer& in) {
  return {integer_matmul(quantized(in, in.input(0), kNoInput, 2, -2),
                         quantized(in, in.input(1), kNoInput, 3), DType::I32)};
}

Values conv_integer(Importer& in) {
  return {integer_conv(stated_conv(in, in.input(1)), quantized(in, in.input(0), kNoInput, 2, 1),
                       quantized(in, in.input(1), kNoInput, 3, 0), DType::I32)};
}

Values qlinear_matmul(Importer& in) {
  const Value y = quantized_matmul(quantized_input(in, 0, -2), quantized_input(in, 3));
  return {quantized_output(in, y, 6, in.input(0).dtype())};
}

Values qlinear_conv(Importer& in) {
  if (in.flag("channels_last")) unsupported("channels cannot be last");
  const Quantized x = quantized_input(in, 0, 1);
  const Quantized filters = quantized_input(in, 3, 0);
  Value y = integer_conv(stated_conv(in, filters.levels), x, filters, DType::F32);
  const auto per_channel = [&, shape = y.shape()](Value vector) {
    return broadcast_to(along_axis(cast(vector, DType::F32), 1, y.rank()), shape);
  };
  if (const Value bias = in.optional_input(8)) y = y + per_channel(bias);
  const Value scale = per_channel(reshape(x.scale, {}) * filters.scale);
  return {quantized_output(in, y * scale, 6, x.levels.dtype())};
}

}  // namespace

Quantized quantized(const Importer& in, Value levels, int scale, int zero, int axis) {
  const Value given = in.optional_input(scale);
  return {levels, given ? spread(given, axis, levels.rank()) : in.constant(Tensor::scalar(1.0F)),
          spread(zero_of(in, zero, levels.dtype()), axis, levels.rank())};
}

Value quantized_output(const Importer& in, Value y, int scale, DType dtype) {
  return quantize(y, cast(reshape(in.input(scale), {}), y.dtype()),
                  reshape(zero_of(in, scale + 1, dtype), {}));
}

Operators quantization_operators() {
  return {
      {"ConvInteger", 10, conv_integer},
      {"DequantizeLinear", 10, dequantize_linear},
      {"DynamicQuantizeLinear", 11, dynamic_quantize_linear},
      {"MatMulInteger", 10, matmul_integer},
      {"QLinearConv", 10, qlinear_conv},
      {"QLinearMatMul", 10, qlinear_matmul},
      {"QuantizeLinear", 10, quantize_linear},
      {"DequantizeLinear", 1, dequantize_linear, kMicrosoft},
      {"QLinearConv", 1, qlinear_conv, kMicrosoft},
      {"QuantizeLinear", 1, quantize_linear, kMicrosoft},
  };
}

}  // namespace infer::onnx
