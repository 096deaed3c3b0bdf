#include <algorithm>

#include "loaders/onnx/operator_table.h"
#include "ops/checks.h"
#include "ops/concat.h"
#include "ops/gather.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

Values concat_(Importer& in) {
  Values parts = in.inputs();
  require_same_dtype(parts);
  // PyTorch lets an empty tensor of any shape join in, and code starts its lists with one.
  const auto is_empty = [](Value part) { return part.fact().is_empty(); };
  if (!std::ranges::all_of(parts, is_empty)) erase_if(parts, is_empty);
  return {concat(parts, normalize_axis(in.get<int64_t>("axis"), parts[0].rank()))};
}

Values gather_(Importer& in) { return {gather(in.input(0), in.input(1), in.axis("axis", 0))}; }

/// Python's slicing: negative bounds count from the end, and all are clamped.
Value slice_axis(Value x, int axis, Dim start, Dim end, int64_t step) {
  if (step == 0) fail("a step is zero");
  const Dim size = x.size(axis);
  if (size == 0) return x;
  const auto bound = [&](Dim at, Dim low, Dim high) {
    if (ask_less(at, -size)) return low;
    return ask_clamp(ask_less(at, 0) ? at + size : at, low, high);
  };
  step = std::clamp<int64_t>(step, -kUnbounded, kUnbounded);
  if (step > 0) {
    start = bound(start, 0, size);
    return slice(x, axis, start, ask_max(ceil_div(bound(end, 0, size) - start, step), 0), step);
  }
  // Exporters end a reversed slice at the largest integer and mean "to the front".
  const bool is_open = end == INT64_MAX || end == INT32_MAX;
  start = bound(start, 0, size - 1);
  end = is_open ? -1 : bound(end, -1, size - 1);
  return slice(x, axis, start, ask_max(ceil_div(start - end, -step), 0), step);
}

Values slice_(Importer& in) {
  Value x = in.input(0);
  const Dims starts = in.dims("starts", 1).value_or(Dims{});
  const Dims ends = in.dims("ends", 2).value_or(Dims{});
  const auto axes = in.integers("axes", 3);
  const Ints steps = in.integers("steps", 4).value_or(Ints(starts.size(), 1));
  if (ends.size() != starts.size() || steps.size() != starts.size() ||
      (axes && axes->size() != starts.size())) {
    fail("its starts, ends, axes and steps differ in number");
  }
  for (int i = 0; i < std::ssize(starts); ++i) {
    x = slice_axis(x, normalize_axis(axes ? (*axes)[i] : i, x.rank()), starts[i], ends[i],
                   steps[i]);
  }
  return {x};
}

Values split(Importer& in) {
  const Value x = in.input(0);
  const int axis = in.axis("axis", 0);
  const Dim size = x.size(axis);
  Dims lengths = in.dims("split", 1).value_or(Dims{});
  if (lengths.empty()) {
    const Dim each = ceil_div(size, in.output_count());
    lengths.assign(in.output_count(), each);
    lengths.back() = size - each * (in.output_count() - 1);
  }
  Values parts;
  Dim start = 0;
  for (const Dim& length : lengths) {
    parts.push_back(slice(x, axis, start, length));
    start = start + length;
  }
  if (!ask_equal(start, size)) {
    fail("parts of ", start.hint(), " in all do not make up axis ", axis, " of ", x.shape());
  }
  return parts;
}

}  // namespace

Operators indexing_operators() {
  return {
      {"Concat", 1, concat_},
      {"Gather", 1, gather_},
      {"Slice", 1, slice_},
      {"Split", 1, split},
  };
}

}  // namespace infer::onnx
