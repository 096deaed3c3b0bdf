#include "loaders/onnx/operator_table.h"
#include "loaders/onnx/operators/norm.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/iota.h"
#include "ops/layer_norm.h"
#include "ops/pad.h"
#include "ops/reduce.h"
#include "ops/softmax.h"
#include "ops/top_k.h"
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

Value log_softmax(Value x, int axis) { return wire(LogSoftmax{axis}, {x}); }

Value hardmax(Value x, int axis) {
  if (x.fact().is_empty()) return x;
  const Value positions = along_axis(iota(x.graph(), x.size(axis)), axis, x.rank());
  return cast(apply(Fn::Equal, {positions, arg_max(x, axis)}), x.dtype());
}

Values rms_normalization(Importer& in) {
  const Value gain = in.input(1);
  const Value y =
      normalize_from(in.input(0), in.axis("axis", -1), in.number("epsilon", 1e-5F), false);
  return {cast(y, gain.dtype()) * broadcast_to(gain, y.shape())};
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
  const Value x = in.input(0);
  // Before opset 9, each position could have statistics of its own.
  const bool is_spatial = in.flag("spatial", true);
  const auto read = [&](int index) {
    return is_spatial ? per_channel(in, index, x) : at_least_f32(in.input(index));
  };
  const auto normalized = [&](Value mean, Value variance) {
    const Value scale = read(1) / sqrt(variance + in.number("epsilon", 1e-5F));
    return x * cast(scale, x.dtype()) + cast(read(2) - mean * scale, x.dtype());
  };
  const bool trains = in.opset() < 14 ? in.wants_output(1) : in.flag("training_mode");
  if (!trains) return {normalized(read(3), read(4))};

  std::vector<int> axes = axis_range(2, is_spatial ? x.rank() : 0);
  axes.push_back(0);
  const Value mean = reduce(Reduction::Mean, at_least_f32(x), axes);
  const Value centered = at_least_f32(x) - mean;
  const Value variance = reduce(Reduction::Mean, centered * centered, axes);
  const auto running = [&](int index, Value present) {
    const double momentum = in.number("momentum", 0.9F);
    const Value blend = read(index) * momentum + present * (1 - momentum);
    return cast(reshape(blend, in.input(index).shape()), in.input(index).dtype());
  };
  return {normalized(mean, variance), running(3, mean), running(4, variance)};
}

Values instance_normalization(Importer& in) {
  const Value x = in.input(0);
  require_rank_at_least(x, 3);
  return {normalize_from(x, 2, in.number("epsilon", 1e-5F)) * along_axis(in.input(1), 1, x.rank()) +
          along_axis(in.input(2), 1, x.rank())};
}

Values group_normalization(Importer& in) {
  const Value x = in.input(0);
  require_rank_at_least(x, 2);
  const auto groups = in.get<int64_t>("num_groups");
  if (groups < 1 || !ask_equal(floor_div(x.size(1), groups) * groups, x.size(1))) {
    fail("the channels of ", x.shape(), " cannot form ", groups, " groups");
  }
  const Dim each = floor_div(x.size(1), groups);
  // Opset 18 had one gain and bias for each group, not for each channel.
  const auto read = [&](int index) {
    const Value given = merge_axes_from(in.input(index), 0);
    const bool is_per_group = in.opset() < 21 && ask_equal(given.size(0), groups);
    return along_axis(is_per_group ? repeat_along(given, 0, each) : given, 1, x.rank());
  };
  const Value grouped = reshape(x, {x.size(0), groups, each * flatten(x, 2).size(1)});
  return {reshape(normalize_from(grouped, 2, in.number("epsilon", 1e-5F)), x.shape()) * read(1) +
          read(2)};
}

Values lp_normalization(Importer& in) {
  require_float(in.input(0));
  const Value x = at_least_f32(in.input(0));
  const auto sum = [&](Value powers) {
    return reduce(Reduction::Sum, powers, {in.axis("axis", -1)});
  };
  const Value length = norm(x, in.integer("p", 2), sum);
  return {
      cast(x / where(apply(Fn::Equal, length, 0), scalar_like(x, 1), length), in.input(0).dtype())};
}

Values local_response_normalization(Importer& in) {
  require_float(in.input(0));
  require_rank_at_least(in.input(0), 2);
  const Value x = at_least_f32(in.input(0));
  const auto size = in.get<int64_t>("size");
  if (size < 1) fail("the size must be positive, not ", size);
  if (x.fact().is_empty()) return {in.input(0)};
  const int64_t before = ask_value(ask_min((size - 1) / 2, x.size(1)));
  const int64_t after = ask_value(ask_min(size / 2, x.size(1)));
  const Value squares = pad_axis(x * x, 1, before, after);
  Value sum = slice(squares, 1, 0, x.size(1));
  for (int64_t start = 1; start <= before + after; ++start) {
    sum = sum + slice(squares, 1, start, x.size(1));
  }
  const Value base = sum * (in.number("alpha", 1e-4F) / double(size)) + in.number("bias", 1);
  return {cast(x * exp(log(base) * -in.number("beta", 0.75F)), in.input(0).dtype())};
}

}  // namespace

Operators normalization_operators() {
  return {
      {"BatchNormalization", 1, batch_normalization},
      {"GroupNormalization", 18, group_normalization},
      {"Hardmax", 1, distribution<hardmax>},
      {"InstanceNormalization", 1, instance_normalization},
      // ONNX Runtime's optimizer writes it into models of any opset.
      {"LayerNormalization", 1, layer_normalization},
      {"LogSoftmax", 1, distribution<log_softmax>},
      {"LpNormalization", 1, lp_normalization},
      {"LRN", 1, local_response_normalization},
      {"RMSNormalization", 23, rms_normalization},
      // ONNX Runtime put this one in the standard domain.
      {"SimplifiedLayerNormalization", 1, rms_normalization},
      {"Softmax", 1, distribution<softmax>},
  };
}

}  // namespace infer::onnx
