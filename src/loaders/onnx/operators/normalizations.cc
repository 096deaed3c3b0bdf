#include "loaders/onnx/operator_table.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/layer_norm.h"
#include "ops/reduce.h"
#include "ops/softmax.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

template <Value (*kAlong)(Value, int)>
Values distribution(Importer& in) {
  const Value x = in.input(0);
  if (in.opset() >= 13) return {kAlong(x, in.axis("axis", -1))};
  // Before opset 13, every axis from `axis` on forms one distribution.
  const int axis = in.axis("axis", 1);
  return {reshape(kAlong(merge_axes_from(x, axis), axis), x.shape())};
}

Value softmax(Value x, int axis) { return wire(Softmax{axis}, {x}); }

Value log_softmax(Value x, int axis) {
  const Value wide = at_least_f32(x);
  const Value shifted = wide - reduce(Reduction::Max, wide, {axis});
  return cast(shifted - log(reduce(Reduction::Sum, exp(shifted), {axis})), x.dtype());
}

Values layer_normalization(Importer& in) {
  const Value x = in.input(0);
  const int axis = in.axis("axis", -1);
  const double epsilon = in.number("epsilon", 1e-5F);
  Value y = normalize_from(x, axis, epsilon) * in.input(1);
  if (const Value bias = in.optional_input(2)) y = y + bias;
  if (in.output_count() == 1) return {y};
  const std::vector<int> axes = axis_range(axis, x.rank());
  const Value wide = cast(x, DType::F32);
  const Value mean = reduce(Reduction::Mean, wide, axes);
  const Value centered = wide - mean;
  return {y, mean, 1 / sqrt(reduce(Reduction::Mean, centered * centered, axes) + epsilon)};
}

/// Reads an input with one number for each channel of `x`.
Value per_channel(const Importer& in, int index, Value x) {
  return along_axis(at_least_f32(in.input(index)), x.rank() > 1 ? 1 : 0, x.rank());
}

Values batch_normalization(Importer& in) {
  if (in.flag("training_mode") || !in.flag("spatial", true))
    unsupported("only inference over whole channels is supported");
  const Value x = in.input(0);
  const Value scale =
      per_channel(in, 1, x) / sqrt(per_channel(in, 4, x) + in.number("epsilon", 1e-5F));
  const Value shift = per_channel(in, 2, x) - per_channel(in, 3, x) * scale;
  return {x * cast(scale, x.dtype()) + cast(shift, x.dtype())};
}

Values instance_normalization(Importer& in) {
  const Value x = in.input(0);
  require_rank_at_least(x, 3);
  return {normalize_from(x, 2, in.number("epsilon", 1e-5F)) * along_axis(in.input(1), 1, x.rank()) +
          along_axis(in.input(2), 1, x.rank())};
}

}  // namespace

Operators normalization_operators() {
  return {
      {"BatchNormalization", 1, batch_normalization},
      {"InstanceNormalization", 1, instance_normalization},
      // ONNX Runtime's optimizer writes it into models of any opset.
      {"LayerNormalization", 1, layer_normalization},
      {"LogSoftmax", 1, distribution<log_softmax>},
      {"Softmax", 1, distribution<softmax>},
  };
}

}  // namespace infer::onnx
