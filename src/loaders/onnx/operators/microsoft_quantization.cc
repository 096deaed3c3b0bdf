// What ONNX Runtime's quantizers write. Most are a standard operator on the dequantized inputs.
#include "loaders/onnx/operator_table.h"
#include "loaders/onnx/operators/quantization.h"
#include "ops/block_matmul.h"
#include "ops/checks.h"
#include "ops/concat.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/integer_product.h"
#include "ops/matmul.h"
#include "ops/softmax.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

int stated_bits(const Importer& in) {
  const int64_t bits = in.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) unsupported("levels cannot have ", bits, " bits");
  return static_cast<int>(bits);
}

int64_t stated_block(const Importer& in) {
  const int64_t block = in.integer("block_size", 128);
  if (block < 16 || (block & (block - 1)) != 0) fail("a block cannot have size ", block);
  return block;
}

Value plus_bias(const Importer& in, Value y, int index) {
  const Value bias = in.optional_input(index);
  return bias ? y + broadcast_to(bias, y.shape()) : y;
}

Values matmul_n_bits(Importer& in) {
  if (in.optional_input(4) || in.flag("weight_prepacked")) {
    unsupported("reordered or prepacked weights are not supported");
  }
  const BlockMatMul op{stated_bits(in), in.integer("accuracy_level", 0) == 4};
  const Value left = in.input(0);
  const Dim columns = in.get<int64_t>("N");
  const int64_t depth = in.get<int64_t>("K");
  const Dim blocks = ceil_div(depth, stated_block(in));
  require_rank_at_least(left, 1);
  if (!ask_equal(left.size(-1), depth)) fail("K is ", depth, ", but the input is ", left.shape());
  Dims overhang = left.shape();
  overhang.back() = blocks * stated_block(in) - depth;
  Values inputs{concat({left, broadcast_to(scalar_like(left, 0), overhang)}, left.rank() - 1),
                reshape(in.input(1), {columns, blocks, stated_block(in) / 8 * op.bits}),
                reshape(in.input(2), {columns, blocks})};
  if (Value zeros = in.optional_input(3)) {
    if (zeros.dtype() == DType::U8) {
      zeros = unpack_bits(reshape(zeros, {columns, ceil_div(blocks * op.bits, 8)}), op.bits);
      zeros = cast(slice(zeros, 1, 0, blocks), left.dtype());
    }
    inputs.push_back(reshape(zeros, {columns, blocks}));
  }
  return {plus_bias(in, wire(op, inputs), 5)};
}

/// Gathers first, so that only the rows that are wanted get unpacked.
Values gather_block_quantized(Importer& in) {
  const Value data = in.input(0);
  const Value indices = cast(in.input(1), DType::I64);
  const int axis = in.axis("gather_axis", 0);
  const int blocked_axis = in.axis("quantize_axis", 1);
  const int64_t block = stated_block(in);
  const int bits = data.dtype() == DType::U8 ? stated_bits(in) : 8;
  if (bits < 8 && axis == data.rank() - 1) fail("a packed axis cannot be gathered");
  Dims blocks = data.shape();
  blocks.back() = blocks.back() * (8 / bits);
  const Dim length = blocks[blocked_axis];
  blocks[blocked_axis] = ceil_div(length, block);
  require_shape(in.input(2), blocks, "the scales");

  const auto picked = [&](Value table, bool is_packed) {
    const auto spread = [&](Value x, int along) {
      return slice(repeat_along(x, along, block), along, 0, length);
    };
    table = gather(axis == blocked_axis ? spread(table, axis) : table, indices, axis);
    if (is_packed) table = slice(unpack_bits(table, bits), -1, 0, blocks.back());
    if (axis == blocked_axis) return table;
    return spread(table, blocked_axis + (blocked_axis > axis ? indices.rank() - 1 : 0));
  };
  const Value rows = gather(data, indices, axis);
  const Value zeros = in.optional_input(3);
  const int middle = data.dtype() == DType::U8 ? 1 << (bits - 1) : 0;
  return {dequantize({bits < 8 ? unpack_bits(rows, bits) : rows, picked(in.input(2), false),
                      zeros ? picked(zeros, bits < 8) : scalar_like(data, middle)})};
}

Values dynamic_quantize_matmul(Importer& in) {
  const Value y = quantized_matmul(quantize_dynamically(in.input(0)), quantized_input(in, 1));
  return {plus_bias(in, y, 4)};
}

Values matmul_integer_to_float(Importer& in) {
  const Value y =
      quantized_matmul(quantized(in, in.input(0), 2, 4), quantized(in, in.input(1), 3, 5));
  return {plus_bias(in, cast(y, in.input(2).dtype()), 6)};
}

Values qgemm(Importer& in) {
  const auto matrix = [&](int first, std::string_view transposes) {
    const Value x = in.input(first);
    if (x.rank() != 2) fail("input ", first, " must be a matrix, not ", x.shape());
    return quantized(in, in.flag(transposes) ? transpose_matrices(x) : x, first + 1, first + 2);
  };
  const Quantized a = matrix(0, "transA");
  const Quantized b = matrix(3, "transB");
  Value y = integer_matmul(a, b, DType::F32);
  if (const Value c = in.optional_input(6)) y = y + broadcast_to(cast(c, DType::F32), y.shape());
  y = y * broadcast_to(a.scale * b.scale * in.number("alpha", 1), y.shape());
  return {in.optional_input(7) ? quantized_output(in, y, 7, a.levels.dtype()) : y};
}

Value real_input(const Importer& in, int first) { return dequantize(quantized_input(in, first)); }

/// Applies a standard operator between dequantizing one input and quantizing the result.
Values on_real_numbers(const Importer& in, std::string_view type) {
  const bool moves_channels = in.flag("channels_last");
  Value x = real_input(in, 0);
  if (moves_channels) require_rank_at_least(x, 3);
  x = in.lower_as(type, {moves_channels ? move_axis(x, -1, 1) : x})[0];
  return {quantized_output(in, moves_channels ? move_axis(x, 1, -1) : x, 3, in.input(0).dtype())};
}

template <Fn kFn>
Values qlinear_binary(Importer& in) {
  const Value y = apply(kFn, {real_input(in, 0), real_input(in, 3)});
  return {quantized_output(in, y, 6, in.input(0).dtype())};
}

Values qlinear_concat(Importer& in) {
  Values parts;
  for (int first = 2; first < in.input_count(); first += 3) parts.push_back(real_input(in, first));
  return {quantized_output(in, in.lower_as("Concat", parts)[0], 0, in.input(2).dtype())};
}

Values qlinear_where(Importer& in) {
  const Value y = where(in.input(0), real_input(in, 1), real_input(in, 4));
  return {quantized_output(in, y, 7, in.input(1).dtype())};
}

Values qlinear_softmax(Importer& in) {
  const Value x = real_input(in, 0);
  const int axis = in.axis("axis", -1);
  const Value y =
      wire(Softmax{axis}, {in.integer("opset", 13) < 13 ? merge_axes_from(x, axis) : x});
  return {quantized_output(in, reshape(y, x.shape()), 3, in.input(0).dtype())};
}

}  // namespace

Operators microsoft_quantization_operators() {
  return {
      {"DynamicQuantizeMatMul", 1, dynamic_quantize_matmul, kMicrosoft},
      {"GatherBlockQuantized", 1, gather_block_quantized, kMicrosoft},
      {"MatMulIntegerToFloat", 1, matmul_integer_to_float, kMicrosoft},
      {"MatMulNBits", 1, matmul_n_bits, kMicrosoft},
      {"QGemm", 1, qgemm, kMicrosoft},
      {"QLinearAdd", 1, qlinear_binary<Fn::Add>, kMicrosoft},
      {"QLinearAveragePool", 1, [](Importer& in) { return on_real_numbers(in, "AveragePool"); },
       kMicrosoft},
      {"QLinearConcat", 1, qlinear_concat, kMicrosoft},
      {"QLinearGlobalAveragePool", 1,
       [](Importer& in) { return on_real_numbers(in, "GlobalAveragePool"); }, kMicrosoft},
      {"QLinearLeakyRelu", 1, [](Importer& in) { return on_real_numbers(in, "LeakyRelu"); },
       kMicrosoft},
      {"QLinearMul", 1, qlinear_binary<Fn::Mul>, kMicrosoft},
      {"QLinearSigmoid", 1, [](Importer& in) { return on_real_numbers(in, "Sigmoid"); },
       kMicrosoft},
      {"QLinearSoftmax", 1, qlinear_softmax, kMicrosoft},
      {"QLinearWhere", 1, qlinear_where, kMicrosoft},
  };
}

}  // namespace infer::onnx
