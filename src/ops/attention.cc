#include "ops/attention.h"

#include <algorithm>

#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/softmax.h"
#include "ops/views.h"

namespace infer {

Facts Attention::infer(Inputs inputs) {
  const Value queries = inputs[0];
  const Value keys = inputs[1];
  const Value values = inputs[2];
  require_same_dtype(inputs);
  require_float(queries);
  const auto has_four_axes = [](Value input) { return input.rank() == 4; };
  if (!std::ranges::all_of(inputs, has_four_axes) || keys.size(1) == 0 ||
      !ask_equal(keys.shape(),
                 {queries.size(0), values.size(1), values.size(2), queries.size(3)}) ||
      !ask_equal(values.size(0), queries.size(0)) ||
      !ask_equal(floor_div(queries.size(1), keys.size(1)) * keys.size(1), queries.size(1))) {
    fail("queries ", queries.shape(), ", keys ", keys.shape(), " and values ", values.shape(),
         " do not fit together");
  }
  const Broadcast to_scores{{queries.size(0), queries.size(1), queries.size(2), keys.size(2)}};
  for (const Value& mask : inputs.subspan(3)) to_scores.infer({&mask, 1});
  return {{queries.dtype(), {queries.size(0), queries.size(2), queries.size(1), values.size(3)}}};
}

Values Attention::decompose(Inputs inputs) const {
  const Dim group = floor_div(inputs[0].size(1), inputs[1].size(1));
  Value scores = matmul(inputs[0] * tanh_scale.value_or(scale),
                        transpose_matrices(repeat_along(inputs[1], 1, group)));
  if (tanh_scale) scores = apply(Fn::Tanh, {scores}) * scale;
  if (inputs.size() > 4) {
    scores = where(cast(inputs[4], DType::Bool), scores, scalar_like(scores, 0));
  }
  if (inputs.size() > 3) scores = scores + inputs[3];
  Value weights = wire(Softmax{3}, {scores});
  if (zeroes_nan_weights) {
    weights = where(apply(Fn::IsNaN, {weights}), scalar_like(weights, 0), weights);
  }
  if (weight_type) weights = cast(cast(weights, *weight_type), weights.dtype());
  return {swap_heads_and_positions(matmul(weights, repeat_along(inputs[2], 1, group)))};
}

std::optional<AxisLinks> Attention::along(Inputs inputs, int axis) {
  if (axis == 0) return lined_up(inputs, 0);
  if (axis != 1) return std::nullopt;
  AxisLinks links(inputs.size());
  links[0] = 2;
  for (size_t mask = 3; mask < inputs.size(); ++mask) {
    if (inputs[mask].size(2) != 1) links[mask] = 2;
  }
  return links;
}

Dim Attention::flops(Inputs inputs, const Facts& outputs) {
  return 2 * (product(inputs[0].shape()) + product(outputs[0].shape)) * inputs[1].size(2);
}

Value swap_heads_and_positions(Value x) { return move_axis(x, 1, 2); }

}  // namespace infer
