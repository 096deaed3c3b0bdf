#include "ops/integer_product.h"

#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/views.h"

namespace infer {
namespace {

/// How far a level can be from this zero.
int64_t greatest_offset(Value zero) {
  const auto [low, high] = bounds_of(zero.dtype()).value();
  if (!zero.constant()) return static_cast<int64_t>(high - low);
  const Tensor zeros = zero.constant()->values().cast(DType::F64);
  double offset = 1;
  for (const double each : zeros.values<double>()) {
    offset = std::max({offset, each - low, high - each});
  }
  return static_cast<int64_t>(offset);
}

Value integer_product(const IntegerProduct& op, Value left, Value right, Value left_zero,
                      Value right_zero) {
  const int rank = std::max(left.rank(), right.rank());
  return wire(op, {with_rank(left, rank), with_rank(right, rank), with_rank(left_zero, rank),
                   with_rank(right_zero, rank)});
}

/// The sums times the scales, which may not enlarge them.
Value scaled(Value sums, Value left_scale, Value right_scale) {
  const Value scale = cast(left_scale, DType::F32) * cast(right_scale, DType::F32);
  return sums * broadcast_to(scale, sums.shape());
}

}  // namespace

Facts IntegerProduct::infer(Inputs inputs) const {
  Graph as_floats(inputs[0].graph().symbols(), inputs[0].graph().weights());
  Values operands;
  for (const int side : {0, 1}) {
    const Value levels = inputs[side];
    if (!is_byte(levels.dtype())) fail("uint8 or int8 is needed, not ", levels.dtype());
    require_same_dtype(Values{levels, inputs[side + 2]});
    Broadcast{levels.shape()}.infer(inputs.subspan(side + 2, 1));
    operands.push_back(as_floats.add_input(side, {DType::F32, levels.shape()}));
  }
  return {{dtype, core.infer(operands)[0].shape}};
}

Values IntegerProduct::decompose(Inputs inputs) const {
  const DType wide = ask_less(exact_float_depth(inputs), depth(inputs)) ? DType::F64 : DType::F32;
  const auto offset = [&](int side) {
    return cast(inputs[side], wide) - cast(inputs[side + 2], wide);
  };
  const Value sums = wire(core, {offset(0), offset(1)});
  // Only a cast from an integer wraps.
  return {cast(wide == DType::F64 ? cast(cast(sums, DType::I64), DType::I32) : sums, dtype)};
}

std::optional<AxisLinks> IntegerProduct::along(Inputs inputs, int axis) const {
  auto links = core.along(inputs.first(2), axis);
  for (int side = 0; links && side < 2; ++side) {
    const std::optional<int> own = (*links)[side];
    links->push_back(own && inputs[side + 2].size(*own) != 1 ? own : std::nullopt);
  }
  return links;
}

Dim IntegerProduct::depth(Inputs inputs) const {
  return core.as<Conv>() ? product(std::span(inputs[1].shape()).subspan(1)) : inputs[0].size(-1);
}

int64_t IntegerProduct::exact_float_depth(Inputs inputs) {
  return (1 << 24) / (greatest_offset(inputs[2]) * greatest_offset(inputs[3]));
}

Value integer_matmul(const Quantized& a, const Quantized& b, DType dtype) {
  return matmul(a.levels, b.levels, [&](Value left, Value right) {
    return integer_product({MatMul{}, dtype}, left, right, a.zero, b.zero);
  });
}

Value integer_conv(const Conv& conv, const Quantized& x, const Quantized& filters, DType dtype) {
  if (x.levels.rank() != filters.levels.rank()) {
    fail("filters of shape ", filters.levels.shape(), " do not fit an input of ", x.levels.shape());
  }
  return integer_product({conv, dtype}, x.levels, filters.levels, x.zero, filters.zero);
}

Value quantized_matmul(const Quantized& a, const Quantized& b) {
  return matmul(a.levels, b.levels, [&](Value left, Value right) {
    return scaled(integer_product({MatMul{}, DType::F32}, left, right, a.zero, b.zero), a.scale,
                  b.scale);
  });
}

Value quantized_conv(const Conv& conv, const Quantized& x, const Quantized& filters) {
  const Value sums = integer_conv(conv, x, filters, DType::F32);
  return scaled(sums, x.scale,
                move_axis(with_rank(filters.scale, sums.rank()), 0, conv.window.channel_axis()));
}

}  // namespace infer
