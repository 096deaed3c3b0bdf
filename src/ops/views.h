#pragma once

#include "core/graph.h"

// Operators that only change how elements are addressed. They cost nothing, unless a kernel cannot
// read the strides that result.
namespace infer {

struct Reshape {
  static constexpr std::string_view kName = "Reshape";
  auto fields() const { return std::tie(shape); }
  Facts infer(Inputs inputs) const;
  std::optional<AxisLinks> along(Inputs inputs, int axis) const;
  std::optional<Layout> view(const Layout& input) const { return input.reshaped(shape); }
  static Value gradient(const Backward& back);

  Dims shape;
};

struct Transpose {
  static constexpr std::string_view kName = "Transpose";
  auto fields() const { return std::tie(order); }
  Facts infer(Inputs inputs) const;
  std::optional<AxisLinks> along(Inputs inputs, int axis) const;
  std::optional<Layout> view(const Layout& input) const;
  Value gradient(const Backward& back) const;

  Permutation order;
};

/// `count` positions of one axis, from `start`, `step` apart. They must all exist.
struct Slice {
  static constexpr std::string_view kName = "Slice";
  static constexpr bool kIsLinewise = true;
  auto fields() const { return std::tie(axis, start, count, step); }
  Facts infer(Inputs inputs) const;
  std::optional<Layout> view(const Layout& input) const;
  Value gradient(const Backward& back) const;

  int axis;
  Dim start;
  Dim count;
  int64_t step = 1;
};

/// Repeats axes of size 1. The rank stays the same.
struct Broadcast {
  static constexpr std::string_view kName = "Broadcast";
  auto fields() const { return std::tie(shape); }
  Facts infer(Inputs inputs) const;
  std::optional<Op> changed(const AxisChange& change) const;
  static std::optional<AxisLinks> along(Inputs inputs, int axis) { return lined_up(inputs, axis); }
  std::optional<Layout> view(const Layout& input) const;
  static Value gradient(const Backward& back);

  Dims shape;
};

/// A view.
Tensor transposed(const Tensor& x, const Permutation& order);

// Each of these returns its input if it would change nothing.
Value reshape(Value x, Dims shape);
Value transpose(Value x, const Permutation& order);
Value move_axis(Value x, int from, int to);
Value slice(Value x, int axis, Dim start, Dim count, int64_t step = 1);
Value reverse(Value x, int axis);
/// Adds leading axes if `shape` has more.
Value broadcast_to(Value x, const Dims& shape);
/// Adds leading axes of size 1 until there are `rank`.
Value with_rank(Value x, int rank);
/// The values, each with as many axes as the one that has most.
Values with_common_rank(Inputs values);
/// Two axes: those before `axis` merged, and the rest merged.
Value flatten(Value x, int axis);
/// Merges the axes from `axis` on into one.
Value merge_axes_from(Value x, int axis);
/// `times` copies of the whole of an axis, end to end.
Value tile_axis(Value x, int axis, Dim times);
/// `times` copies of each position of an axis, side by side.
Value repeat_along(Value x, int axis, Dim times);
/// Lays a vector along one of `rank` axes, ready to be broadcast along the others.
Value along_axis(Value vector, int axis, int rank);

}  // namespace infer
