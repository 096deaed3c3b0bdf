#include <algorithm>

#include "core/measure.h"
#include "loaders/onnx/operator_table.h"
#include "ops/checks.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

Values shape(Importer& in) {
  const Dims& all = in.input(0).shape();
  const int64_t rank = std::ssize(all);
  const auto bound = [&](int64_t at) {
    return std::clamp<int64_t>(at < 0 ? at + rank : at, 0, rank);
  };
  const int64_t start = bound(in.integer("start", 0));
  const int64_t end = std::max(start, bound(in.integer("end", rank)));
  return {in.graph().add_dims({all.begin() + start, all.begin() + end}, {end - start})};
}

Values size(Importer& in) { return {in.graph().add_dims({product(in.input(0).shape())}, {})}; }

Values reshape_(Importer& in) {
  const Value x = in.input(0);
  Dims target = measure(in.input(1));
  Dim* open = nullptr;
  for (int axis = 0; axis < std::ssize(target); ++axis) {
    if (ask_less(0, target[axis])) continue;
    if (ask_equal(target[axis], -1)) {
      if (open) fail("the shape ", target, " has more than one -1");
      *(open = &target[axis]) = 1;
    } else if (ask_equal(target[axis], 0) && !in.flag("allowzero")) {
      target[axis] = x.size(normalize_axis(axis, x.rank()));
    }
  }
  if (open) {
    const Dim others = product(target);
    *open = ask_equal(others, 0) ? 0 : floor_div(product(x.shape()), others);
  }
  return {reshape(x, target)};
}

Values flatten_(Importer& in) {
  const Value x = in.input(0);
  return {flatten(x, in.integer("axis", 1) == x.rank() ? x.rank() : in.axis("axis", 1))};
}

/// For each of `rank` axes, whether the list names it.
std::vector<bool> marked_axes(const Ints& axes, int rank) {
  std::vector<bool> is_marked(rank);
  for (const int64_t axis : axes) is_marked[normalize_axis(axis, rank)] = true;
  return is_marked;
}

Values squeeze(Importer& in) {
  const Value x = in.input(0);
  const Ints axes = in.integers("axes", 1).value_or(Ints{});
  const std::vector<bool> is_named = marked_axes(axes, x.rank());
  Dims kept;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (is_named[axis] && x.size(axis) != 1) {
      fail("axis ", axis, " of ", x.shape(), " is not of size 1");
    }
    if (axes.empty() ? x.size(axis) != 1 : !is_named[axis]) kept.push_back(x.size(axis));
  }
  return {reshape(x, kept)};
}

Values unsqueeze(Importer& in) {
  const Value x = in.input(0);
  const auto axes = in.integers("axes", 1);
  if (!axes) fail("it has no axes");
  const std::vector<bool> is_new = marked_axes(*axes, x.rank() + static_cast<int>(axes->size()));
  if (std::ranges::count(is_new, false) != x.rank()) fail("it names an axis twice");
  Dims sizes;
  int next = 0;
  for (const bool added : is_new) sizes.push_back(added ? 1 : x.size(next++));
  return {reshape(x, sizes)};
}

Values transpose_(Importer& in) {
  const Value x = in.input(0);
  std::vector<int> order;
  if (const auto given = in.find<Ints>("perm")) {
    for (const int64_t axis : *given) order.push_back(normalize_axis(axis, x.rank()));
  } else {
    for (int axis = x.rank(); axis-- > 0;) order.push_back(axis);
  }
  return {transpose(x, Permutation(order))};
}

Values expand(Importer& in) {
  Dims target = measure(in.input(1));
  const Value x = with_rank(in.input(0), static_cast<int>(target.size()));
  target.insert(target.begin(), x.rank() - target.size(), 1);
  for (int axis = 0; axis < x.rank(); ++axis) {
    target[axis] = broadcast_size(ask_size(target[axis]), x.size(axis)).value_or(target[axis]);
  }
  return {broadcast_to(x, target)};
}

Values tile(Importer& in) {
  Value x = in.input(0);
  const Dims repeats = measure(in.input(1));
  if (std::ssize(repeats) != x.rank()) {
    fail(repeats.size(), " repeats do not fit the shape ", x.shape());
  }
  // Each axis is a copy. The last goes first, while its short rows are few.
  for (int axis = x.rank(); axis-- > 0;) x = tile_axis(x, axis, repeats[axis]);
  return {x};
}

}  // namespace

Operators shape_operators() {
  return {
      {"Expand", 8, expand},       {"Flatten", 1, flatten_},
      {"Reshape", 5, reshape_},    {"Shape", 1, shape},
      {"Size", 1, size},           {"Squeeze", 1, squeeze},
      {"Tile", 6, tile},           {"Transpose", 1, transpose_},
      {"Unsqueeze", 1, unsqueeze},
  };
}

}  // namespace infer::onnx
