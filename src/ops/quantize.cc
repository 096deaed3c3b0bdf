#include "ops/quantize.h"

#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/views.h"

namespace infer {

Facts Dequantize::infer(Inputs inputs) {
  require_same_dtype(Values{inputs[0], inputs[2]});
  require_float(inputs[1]);
  if (!is_plain(inputs[0].dtype())) fail("levels must be numbers, not ", inputs[0].dtype());
  for (const int index : {1, 2}) Broadcast{inputs[0].shape()}.infer(inputs.subspan(index, 1));
  return {{inputs[1].dtype(), inputs[0].shape()}};
}

Values Dequantize::decompose(Inputs inputs) {
  const Value scale = at_least_f32(inputs[1]);
  const Value offset = cast(inputs[0], scale.dtype()) - cast(inputs[2], scale.dtype());
  return {cast(offset * scale, inputs[1].dtype())};
}

Facts DynamicQuantize::infer(Inputs inputs) {
  if (inputs[0].dtype() != DType::F32) fail("float32 is needed, not ", inputs[0].dtype());
  const Dims single(inputs[0].rank(), 1);
  return {{DType::U8, inputs[0].shape()}, {DType::F32, single}, {DType::U8, single}};
}

Values DynamicQuantize::decompose(Inputs inputs) {
  const Value x = inputs[0];
  const auto bound = [&](Reduction kind, Fn fn) {
    return apply(fn, reduce(kind, x, axis_range(0, x.rank())), 0);
  };
  const Value low = bound(Reduction::Min, Fn::Min);
  const Value range = bound(Reduction::Max, Fn::Max) - low;
  const Value scale = where(apply(Fn::Equal, range, 0), scalar_like(x, 1), range / 255);
  const Value zero = saturate(apply(Fn::Round, {-low / scale}), DType::U8);
  return {quantize(x, scale, zero), scale, zero};
}

Value dequantize(const Quantized& x) {
  const int rank = x.levels.rank();
  return wire(Dequantize{}, {x.levels, with_rank(x.scale, rank), with_rank(x.zero, rank)});
}

Value quantize(Value x, Value scale, Value zero, bool saturates) {
  const DType to = zero.dtype();
  if (!bounds_of(to)) fail("numbers cannot be quantized to ", to);
  Value levels = at_least_f32(x / scale);
  if (is_integer(to)) levels = apply(Fn::Round, {levels});
  if (zero.uniform() != 0) levels = levels + cast(zero, levels.dtype());
  return saturates || is_integer(to) ? saturate(levels, to) : cast(levels, to);
}

Quantized quantize_dynamically(Value x) {
  const Values outputs = x.graph().wire(DynamicQuantize{}, {&x, 1});
  return {outputs[0], reshape(outputs[1], {}), reshape(outputs[2], {})};
}

std::optional<Bounds> bounds_of(DType dtype) {
  switch (dtype) {
    case DType::I2: return Bounds{-2, 1};
    case DType::I4: return Bounds{-8, 7};
    case DType::I8: return Bounds{INT8_MIN, INT8_MAX};
    case DType::I16: return Bounds{INT16_MIN, INT16_MAX};
    case DType::U2: return Bounds{0, 3};
    case DType::U4: return Bounds{0, 15};
    case DType::U8: return Bounds{0, UINT8_MAX};
    case DType::U16: return Bounds{0, UINT16_MAX};
    case DType::F4E2M1: return Bounds{-6, 6};
    case DType::F8E4M3: return Bounds{-448, 448};
    case DType::F8E4M3FNUZ: return Bounds{-240, 240};
    case DType::F8E5M2:
    case DType::F8E5M2FNUZ: return Bounds{-57344, 57344};
    case DType::F8E8M0: return Bounds{0x1p-127, 0x1p127};
    default: return std::nullopt;
  }
}

Value saturate(Value x, DType to) {
  const auto [low, high] = bounds_of(to).value();
  return cast(clamp(at_least_f32(x), low, high), to);
}

Value unpack_bits(Value bytes, int bits) {
  if (bytes.dtype() != DType::U8) fail("packed levels must be uint8, not ", bytes.dtype());
  require_rank_at_least(bytes, 1);
  if (bits == 8) return bytes;
  std::vector<std::uint8_t> shifts;
  for (int shift = 0; shift < 8; shift += bits) shifts.push_back(shift);
  Dims shape = bytes.shape();
  shape.push_back(1);
  const Value distances = bytes.graph().add_constant(Tensor::copy(shifts, {std::ssize(shifts)}));
  const Value shifted = apply(Fn::ShiftRight, {reshape(bytes, shape), distances});
  return merge_axes_from(apply(Fn::And, shifted, (1 << bits) - 1), bytes.rank() - 1);
}

}  // namespace infer
