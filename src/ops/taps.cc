#include "ops/taps.h"

#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/matmul.h"
#include "ops/pad.h"
#include "ops/reduce.h"
#include "ops/scatter.h"
#include "ops/top_k.h"
#include "ops/views.h"

namespace infer {
namespace {

/// A table of windows x taps, of row-major positions in a plane. Padding lies just past the plane's
/// end.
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

}  // namespace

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

Value read_taps(Value x, const Window& window) {
  const Value positions = transpose_matrices(tap_positions(x.graph(), window, x.shape()));
  return gather(pad_axis(merge_axes_from(x, 2), 2, 0, 1), positions, 2);
}

Value sum_taps(Value taps, const Window& window, const Dims& image) {
  const Value positions = transpose_matrices(tap_positions(taps.graph(), window, image));
  const Dim area = product(std::span(image).subspan(2));
  const Value updates = reshape(taps, {image[0], image[1], product(positions.shape())});
  const Value zeros = broadcast_to(scalar_like(taps, 0), {image[0], image[1], area + 1});
  const Value sums = scatter_slices(zeros, positions, updates, 2, Reduction::Sum);
  return reshape(slice(sums, 2, 0, area), image);
}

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

}  // namespace infer
