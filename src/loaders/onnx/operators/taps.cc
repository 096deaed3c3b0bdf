#include "ops/taps.h"
#include "core/measure.h"
#include "loaders/onnx/operator_table.h"
#include "loaders/onnx/operators/windows.h"
#include "ops/checks.h"
#include "ops/concat.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/pad.h"
#include "ops/sample.h"
#include "ops/scatter.h"
#include "ops/views.h"

// Operators that address the taps of windows one by one.
namespace infer::onnx {
namespace {

Values col2im(Importer& in) {
  const Value columns = in.input(0);
  if (columns.rank() != 3) fail("the input must have 3 axes, not shape ", columns.shape());
  Ints block;
  for (const Dim& size : measure(in.input(2))) block.push_back(ask_value(size));
  const Window window = window_of_attributes(in, block);
  Dims image{columns.size(0), 1};
  std::ranges::transform(measure(in.input(1)), std::back_inserter(image), ask_size);
  image[1] = floor_div(columns.size(1), volume(window.sizes()));
  return {sum_taps(columns, window, image)};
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

Operators tap_operators() {
  return {
      {"Col2Im", 18, col2im},
      {"DeformConv", 19, deform_conv},
      {"MaxUnpool", 9, max_unpool},
  };
}

}  // namespace infer::onnx
