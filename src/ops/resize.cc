#include "ops/resize.h"

#include <algorithm>
#include <cmath>

#include "core/convert.h"
#include "core/job.h"
#include "ops/elementwise.h"
#include "ops/iota.h"
#include "ops/matmul.h"
#include "ops/views.h"

namespace infer {
namespace {

using Mapping = Resize::Mapping;
using Method = Resize::Method;

template <class T>
T source_position(const Resize& op, T at, T scale, T from, T to) {
  constexpr T kHalf = 0.5;
  const T centred = (at + kHalf) / scale - kHalf;
  switch (op.mapping) {
    case Mapping::HalfPixel: return centred;
    case Mapping::HalfPixelSymmetric: return centred + from / 2 * (1 - to / (scale * from));
    case Mapping::PytorchHalfPixel: return to > 1 ? centred : 0;
    case Mapping::AlignCorners: return to > 1 ? at * (from - 1) / (to - 1) : 0;
    case Mapping::Asymmetric: return at / scale;
    case Mapping::TfHalfPixelForNn: return (at + kHalf) / scale;
    default:
      return std::lerp(T(op.crop_start), T(op.crop_end), to > 1 ? at / (to - 1) : kHalf) *
             (from - 1);
  }
}

double nearest(Method method, double position) {
  constexpr double kHalf = 0.5 + 1e-6;  // A tie stays one, though rounding has moved it.
  switch (method) {
    case Method::Floor: return std::floor(position);
    case Method::Ceil: return std::ceil(position);
    case Method::RoundDown: return std::ceil(position - kHalf);
    default: return std::floor(position + kHalf);
  }
}

double filter_weight(const Resize& op, double distance) {
  if (op.method == Method::Linear) return std::max(1 - distance, 0.0);
  const double a = op.cubic_a;
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

/// Elements are moved and not computed on, so integers of any size stay exact.
void copy_nearest(const Resize& op, const Resampling& table, const Tensor& input,
                  const Tensor& output) {
  const Tensor outside = Tensor::scalar(op.outside_value).cast(output.dtype());
  for (int64_t at = 0; at < output.shape()[op.axis]; ++at) {
    poll_cancellation();
    const Tensor to = output.slice(op.axis, at, 1);
    to.assign(table.is_outside[at] ? outside.view(to.shape(), Shape(to.rank()))
                                   : input.slice(op.axis, table.sources[at], 1));
  }
}

}  // namespace

Facts Resize::infer(Inputs inputs) const {
  wide_type(inputs[0].dtype());  // Refuses what is not a number.
  Dims shape = inputs[0].shape();
  if (shape[axis] == 0 && !ask_equal(length, 0)) fail("an empty axis cannot be resized");
  if (scale && !(*scale > 0 && std::isfinite(*scale))) {
    fail("a scale must be positive, not ", *scale);
  }
  if (!std::isfinite(crop_start) || !std::isfinite(crop_end)) fail("a crop must be finite");
  shape[axis] = length;
  return {{inputs[0].dtype(), shape}};
}

Resampling Resize::resampling(int64_t old_length, int64_t new_length) const {
  const auto from = static_cast<double>(old_length);
  const auto to = static_cast<double>(new_length);
  const double ratio = scale.value_or(to / from);
  const bool interpolates = method == Method::Linear || method == Method::Cubic;
  // When shrinking, a wider filter averages what would otherwise be skipped.
  const double squeeze = antialias ? std::clamp(ratio, 1 / from, 1.0) : 1;
  const double radius = std::ceil((method == Method::Cubic ? 2 : 1) / squeeze);
  Resampling table{.taps = interpolates ? 2 * static_cast<int64_t>(radius) : 1};
  table.memory = {Tensor::uninitialized(DType::I64, {new_length, table.taps}),
                  Tensor::uninitialized(DType::F64, {new_length, table.taps})};
  table.sources = table.memory[0].mutable_values<int64_t>();
  table.weights = table.memory[1].mutable_values<double>();
  int64_t added = 0;
  const auto add_tap = [&](double source, double weight) {
    table.sources[added] = static_cast<int64_t>(std::clamp(source, 0.0, from - 1));
    return table.weights[added++] = weight;
  };
  for (int64_t at = 0; at < new_length; ++at) {
    if (at % 4096 == 0) poll_cancellation();
    // Scales are stored in float32, and only its rounding makes 3 / 0.6f the 5 that is meant.
    const bool is_rounded = !interpolates && std::max(from, to) < 0x1p22;
    const double position = is_rounded ? source_position<float>(*this, at, ratio, from, to)
                                       : source_position<double>(*this, at, ratio, from, to);
    table.is_outside.push_back(mapping == Mapping::TfCropAndResize &&
                               (position < 0 || position > from - 1));
    if (!interpolates) {
      add_tap(nearest(method, position), 1);
      continue;
    }
    double total = 0;
    for (int64_t tap = 0; tap < table.taps; ++tap) {
      const double source = std::floor(position) - radius + 1 + static_cast<double>(tap);
      const bool is_excluded = excludes_outside && (source < 0 || source >= from);
      total += add_tap(
          source, is_excluded ? 0 : filter_weight(*this, std::abs(source - position) * squeeze));
    }
    for (double& weight : table.weights.subspan(at * table.taps, table.taps)) weight /= total;
  }
  return table;
}

void Resize::evaluate(const Evaluation& call) const {
  const Tensor& output = call.outputs[0];
  const auto [outer, old_length, inner] = AroundAxis(call.inputs[0].shape(), axis);
  const int64_t new_length = output.shape()[axis];
  const Resampling table = resampling(old_length, new_length);
  if (table.taps == 1) return copy_nearest(*this, table, call.inputs[0], output);
  const Tensor input = call.inputs[0].cast(DType::F64);
  const Tensor result = Tensor::zeros(DType::F64, output.shape());
  for (int64_t row = 0; row < outer * new_length; ++row) {
    poll_cancellation();
    const int64_t at = row % new_length;
    const std::span<double> out = result.mutable_values<double>().subspan(row * inner, inner);
    for (int64_t tap = at * table.taps; tap < (at + 1) * table.taps; ++tap) {
      const double* const in = input.values<double>().data() +
                               (row / new_length * old_length + table.sources[tap]) * inner;
      for (int64_t i = 0; i < inner; ++i) out[i] += table.weights[tap] * in[i];
    }
    if (table.is_outside[at]) std::ranges::fill(out, outside_value);
  }
  convert(result, output);
}

Value Resize::gradient(const Backward& back) const {
  // It is linear, so resizing an identity gives its matrix.
  const Value x = back.input();
  const Value positions = iota(x.graph(), x.size(axis));
  const Value identity =
      cast(apply(Fn::Equal, {along_axis(positions, 0, 2), positions}), x.dtype());
  Resize rows = *this;
  rows.axis = 0;
  rows.outside_value = 0;
  return move_axis(matmul(move_axis(back.gradient, axis, -1), wire(rows, {identity})), -1, axis);
}

}  // namespace infer
