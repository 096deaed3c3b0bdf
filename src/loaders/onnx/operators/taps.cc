#include "loaders/onnx/operators/taps.h"

#include "core/measure.h"
#include "loaders/onnx/operator_table.h"
#include "loaders/onnx/operators/windows.h"
#include "ops/checks.h"
#include "ops/concat.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/matmul.h"
#include "ops/pad.h"
#include "ops/reduce.h"
#include "ops/sample.h"
#include "ops/scatter.h"
#include "ops/top_k.h"
#include "ops/views.h"

// Operators that address the taps of windows one by one, through tables that depend on shapes
// alone.
namespace infer::onnx {
namespace {

/// For each spatial axis, a table of windows x taps that says where on it each tap lies.
Values tap_coordinates(Graph& graph, const Window& window, const Dims& image) {
  const int rank = window.rank() - 2;
  Dims shape = window.slide(image, 1);
  shape.erase(shape.begin(), shape.begin() + 2);
  for (const WindowAxis& axis : window.axes) shape.push_back(axis.size);
  const auto line = [&](int axis, int64_t step) {
    return along_axis(iota(graph, shape[axis]) * graph.add_dims({step}, {}), axis, 2 * rank);
  };
  Values tables;
  for (int i = 0; i < rank; ++i) {
    const WindowAxis& axis = window.axes[i];
    const Value table = line(i, axis.stride) - graph.add_dims({axis.pad_before}, {}) +
                        line(rank + i, axis.dilation);
    tables.push_back(flatten(broadcast_to(table, shape), rank));
  }
  return tables;
}

/// One such table of row-major positions in a plane. Padding lies just past the plane's end.
Value tap_positions(Graph& graph, const Window& window, const Dims& image) {
  const Value end = graph.add_dims({product(std::span(image).subspan(2))}, {});
  Value position = scalar_like(end, 0);
  Value is_inside = graph.add_constant(Tensor::scalar(true));
  int axis = 2;
  for (const Value& at : tap_coordinates(graph, window, image)) {
    const Value length = graph.add_dims({image[axis++]}, {});
    const Value fits = apply(Fn::Xor, {apply(Fn::Less, at, 0), apply(Fn::Less, {at, length})});
    is_inside = apply(Fn::And, {is_inside, fits});
    position = position * length + at;
  }
  return where(is_inside, position, end);
}

Values col2im(Importer& in) {
  const Value columns = in.input(0);
  if (columns.rank() != 3) fail("the input must have 3 axes, not shape ", columns.shape());
  Ints block;
  for (const Dim& size : measure(in.input(2))) block.push_back(ask_value(size));
  const Window window = window_of_attributes(in, block);
  Dims image{columns.size(0), 1};
  std::ranges::transform(measure(in.input(1)), std::back_inserter(image), ask_size);
  const Value positions = transpose_matrices(tap_positions(in.graph(), window, image));
  image[1] = floor_div(columns.size(1), positions.size(0));
  const Dim area = product(std::span(image).subspan(2));
  const Value updates = reshape(columns, {image[0], image[1], product(positions.shape())});
  const Value zeros = broadcast_to(scalar_like(columns, 0), {image[0], image[1], area + 1});
  const Value sums = scatter_slices(zeros, positions, updates, 2, Reduction::Sum);
  return {reshape(slice(sums, 2, 0, area), image)};
}

/// Indices count through the shape that the window implies. Another output shape pads that.
Values max_unpool(Importer& in) {
  const Value x = in.input(0);
  const Window window = window_of_attributes(in, in.get<Ints>("kernel_shape"));
  window.check(x.shape());
  Dims shape = x.shape();
  for (int i = 0; i < x.rank() - 2; ++i) {
    const WindowAxis& axis = window.axes[i];
    shape[i + 2] = (shape[i + 2] - 1) * axis.stride + axis.size - axis.pad_before - axis.pad_after;
  }
  const Value zeros = broadcast_to(scalar_like(x, 0), {product(shape)});
  const Value y =
      reshape(scatter(zeros, merge_axes_from(in.input(1), 0), merge_axes_from(x, 0), 0), shape);
  if (!in.optional_input(2)) return {y};
  Dims added = measure(in.input(2));
  if (added.size() != shape.size()) fail("the output shape ", added, " does not fit ", x.shape());
  std::ranges::transform(added, shape, added.begin(), std::minus{});
  return {pad(y, {Dims(y.rank()), added})};
}

/// What each displaced tap reads, as batch x windows x taps x offset groups x their channels.
Value deformed_taps(const Importer& in, const Window& window) {
  const Value x = at_least_f32(in.input(0));
  const int rank = x.rank() - 2;
  const Dim batch = x.size(0);
  const int64_t groups = in.integer("offset_group", 1);
  Values tables = tap_coordinates(in.graph(), window, x.shape());
  const Dim windows = tables[0].size(0);
  const Dim taps = tables[0].size(1);
  for (Value& table : tables) table = reshape(table, {windows, taps, 1});
  const Value offsets = reshape(at_least_f32(in.input(2)), {batch * groups, taps, rank, windows});
  const Value points = move_axis(offsets, -1, 1) + cast(concat(tables, 2), x.dtype());

  Dims grouped = x.shape();
  grouped[0] = batch * groups;
  grouped[1] = floor_div(x.size(1), groups);
  const Value samples =
      wire(Sample{}, {move_axis(reshape(x, grouped), 1, -1),
                      reshape(reverse(points, 3), {grouped[0], windows * taps, rank})});
  Value read = reshape(samples, {batch, groups, windows, taps, grouped[1]});
  if (const Value mask = in.optional_input(4)) {
    read = read * move_axis(reshape(at_least_f32(mask), {batch, groups, taps, windows, 1}), 2, 3);
  }
  return move_axis(read, 1, 3);
}

Values deform_conv(Importer& in) {
  const Value x = in.input(0);
  const Value filters = in.input(1);
  const Conv plain = stated_conv(in, filters);
  const Dims shape = plain.infer(Values{x, filters})[0].shape;
  const Value read = deformed_taps(in, plain.window);
  const Dim windows = read.size(1);
  const Dim taps = read.size(2);
  const Dim depth = filters.size(1);
  const Value by_group =
      move_axis(reshape(read, {shape[0], windows, taps, plain.groups, depth}), 3, 1);
  const Value weights = reshape(at_least_f32(filters),
                                {plain.groups, floor_div(shape[1], plain.groups), depth, taps});
  const Value product = matmul(merge_axes_from(by_group, 3),
                               transpose_matrices(merge_axes_from(transpose_matrices(weights), 2)));
  const Value y = cast(reshape(transpose_matrices(product), shape), x.dtype());
  const Value bias = in.optional_input(3);
  return {bias ? y + along_axis(bias, 1, y.rank()) : y};
}

}  // namespace

Value indices_of_largest(Value x, const Window& window, bool is_column_major) {
  Graph& graph = x.graph();
  const Value planes = flatten(x, 2);
  const Value area = graph.add_dims({planes.size(1)}, {});
  // Padding stands in for the window's first real tap, and so can win only when that would.
  Value positions = tap_positions(graph, window, x.shape());
  positions =
      where(apply(Fn::Less, {positions, area}), positions, reduce(Reduction::Min, positions, {1}));
  // With the taps first, many windows are compared at once.
  const Value winners = move_axis(arg_max(gather(planes, move_axis(positions, 1, 0), 1), 1), 1, 2);
  if (is_column_major) {
    const Value numbers =
        reshape(iota(graph, planes.size(1)), {x.shape().rbegin(), x.shape().rend() - 2});
    std::vector<int> backward = axis_range(0, numbers.rank());
    std::ranges::reverse(backward);
    positions = gather(merge_axes_from(transpose(numbers, Permutation(backward)), 0), positions, 0);
  }
  const Dims each{planes.size(0), positions.size(0), positions.size(1)};
  const Value within = gather_elements(broadcast_to(positions, each), winners, 2);
  return reshape(within + along_axis(iota(graph, planes.size(0)), 0, 3) * area,
                 window.slide(x.shape(), x.size(1)));
}

Operators tap_operators() {
  return {
      {"Col2Im", 18, col2im},
      {"DeformConv", 19, deform_conv},
      {"MaxUnpool", 9, max_unpool},
  };
}

}  // namespace infer::onnx
