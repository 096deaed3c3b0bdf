#include "ops/views.h"

#include <algorithm>

#include "core/axis_change.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/iota.h"
#include "ops/pad.h"
#include "ops/reduce.h"
#include "ops/scatter.h"

namespace infer {
namespace {

/// Broadcasts along a new axis at `position`, and merges that into `axis`.
Value multiply_axis(Value x, int axis, Dim times, int position) {
  if (ask_equal(times, 1)) return x;
  Dims split = x.shape();
  split.insert(split.begin() + position, 1);
  const Value single = reshape(x, split);
  split[position] = times;
  Dims merged = x.shape();
  merged[axis] = merged[axis] * times;
  return reshape(broadcast_to(single, split), std::move(merged));
}

}  // namespace

Facts Reshape::infer(Inputs inputs) const {
  const Value x = inputs[0];
  if (!ask_equal(product(x.shape()), product(shape))) {
    fail("the shape ", x.shape(), " cannot be reshaped to ", shape);
  }
  return {{x.dtype(), shape}};
}

std::optional<AxisLinks> Reshape::along(Inputs inputs, int axis) const {
  const Dim outer = product(std::span(shape).first(axis));
  Dim passed = 1;
  for (int source = 0; source < inputs[0].rank(); ++source) {
    if (passed == outer && inputs[0].size(source) == shape[axis]) return AxisLinks{source};
    passed = passed * inputs[0].size(source);
  }
  return std::nullopt;
}

Value Reshape::gradient(const Backward& back) {
  return reshape(back.gradient, back.input().shape());
}

Facts Transpose::infer(Inputs inputs) const {
  const Value x = inputs[0];
  if (order.rank() != x.rank()) {
    fail("the order [", join(order.order(), ", "), "] does not fit the shape ", x.shape());
  }
  return {{x.dtype(), order(x.shape())}};
}

std::optional<Layout> Transpose::view(const Layout& input) const {
  return Layout{order(input.shape), order(input.strides), input.offset};
}

std::optional<AxisLinks> Transpose::along(Inputs /*inputs*/, int axis) const {
  return AxisLinks{order.order()[axis]};
}

Value Transpose::gradient(const Backward& back) const {
  return transpose(back.gradient, order.inverse());
}

Facts Slice::infer(Inputs inputs) const {
  Dims shape = inputs[0].shape();
  const auto exists = [&](Dim at) { return ask_less(-1, at) && ask_less(at, shape[axis]); };
  if (ask_less(0, count) && !(exists(start) && exists(start + (count - 1) * step))) {
    fail(count.hint(), " positions from ", start.hint(), " do not fit axis ", axis, " of ", shape);
  }
  shape[axis] = count;
  return {{inputs[0].dtype(), shape}};
}

std::optional<Layout> Slice::view(const Layout& input) const {
  Layout result = input;
  result.shape[axis] = ask_size(count);
  if (result.shape[axis] != 0) result.offset = input.offset + start * input.strides[axis];
  if (ask_less(1, count)) result.strides[axis] = input.strides[axis] * step;
  return result;
}

Value Slice::gradient(const Backward& back) const {
  const Value x = back.input();
  if (step == 1) return pad_axis(back.gradient, axis, start, x.size(axis) - start - count);
  Graph& graph = x.graph();
  const Value kept = iota(graph, count) * graph.add_dims({step}, {}) + graph.add_dims({start}, {});
  return scatter_slices(filled_like(x, 0), kept, back.gradient, axis);
}

Facts Broadcast::infer(Inputs inputs) const {
  const Value x = inputs[0];
  const auto fits = [](Dim from, Dim to) { return from == 1 || ask_equal(from, to); };
  if (!std::ranges::equal(x.shape(), shape, fits)) {
    fail("the shape ", x.shape(), " cannot be broadcast to ", shape);
  }
  return {{x.dtype(), shape}};
}

std::optional<Layout> Broadcast::view(const Layout& input) const {
  Layout result{shape, input.strides, input.offset};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (input.shape[axis] == 1) result.strides[axis] = 0;
  }
  return result;
}

std::optional<Op> Broadcast::changed(const AxisChange& change) const {
  const auto fitted = change.fitted(shape);
  if (!fitted) return std::nullopt;
  return Broadcast{fitted->to()};
}

Value Broadcast::gradient(const Backward& back) {
  return sum_to(back.gradient, back.input().shape());
}

Tensor transposed(const Tensor& x, const Permutation& order) {
  return x.view(order(x.shape()), order(x.strides()));
}

Value reshape(Value x, Dims shape) {
  std::ranges::transform(shape, shape.begin(), ask_size);
  return shape == x.shape() ? x : wire(Reshape{std::move(shape)}, {x});
}

Value transpose(Value x, const Permutation& order) {
  return order.is_identity() && order.rank() == x.rank() ? x : wire(Transpose{order}, {x});
}

Value move_axis(Value x, int from, int to) {
  return transpose(x, Permutation::move(x.rank(), from, to));
}

Value slice(Value x, int axis, Dim start, Dim count, int64_t step) {
  axis = normalize_axis(axis, x.rank());
  if (step == 1 && start == 0 && count == x.size(axis)) return x;
  return wire(Slice{axis, start, count, step}, {x});
}

Value reverse(Value x, int axis) { return slice(x, axis, x.size(axis) - 1, x.size(axis), -1); }

Value broadcast_to(Value x, const Dims& shape) {
  x = with_rank(x, static_cast<int>(shape.size()));
  return shape == x.shape() ? x : wire(Broadcast{shape}, {x});
}

Value with_rank(Value x, int rank) {
  if (x.rank() >= rank) return x;
  Dims shape = x.shape();
  shape.insert(shape.begin(), rank - x.rank(), 1);
  return reshape(x, std::move(shape));
}

Values with_common_rank(Inputs values) {
  const int rank = std::ranges::max(values, {}, &Value::rank).rank();
  Values aligned;
  for (const Value& value : values) aligned.push_back(with_rank(value, rank));
  return aligned;
}

Value flatten(Value x, int axis) {
  const std::span<const Dim> shape = x.shape();
  return reshape(x, {product(shape.first(axis)), product(shape.subspan(axis))});
}

Value merge_axes_from(Value x, int axis) {
  Dims merged(x.shape().begin(), x.shape().begin() + axis);
  merged.push_back(product(std::span(x.shape()).subspan(axis)));
  return reshape(x, std::move(merged));
}

Value tile_axis(Value x, int axis, Dim times) { return multiply_axis(x, axis, times, axis); }
Value repeat_along(Value x, int axis, Dim times) { return multiply_axis(x, axis, times, axis + 1); }

Value along_axis(Value vector, int axis, int rank) {
  Dims shape(rank, 1);
  shape[normalize_axis(axis, rank)] = product(vector.shape());
  return reshape(vector, std::move(shape));
}

}  // namespace infer
