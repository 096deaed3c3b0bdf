#include "core/layout.h"

#include <algorithm>

namespace infer {

Layout Layout::row_major(Dims shape) {
  Dims strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return {std::move(shape), std::move(strides)};
}

Layout Layout::of(const Strided& strided) {
  return {to_dims(strided.shape), to_dims(strided.strides), strided.offset};
}

bool Layout::is_contiguous() const {
  if (std::ranges::count(shape, Dim(0))) return true;
  Dim expected = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected = expected * shape[axis];
  }
  return true;
}

std::optional<Layout> Layout::reshaped(const Dims& to) const {
  Layout result = row_major(to);
  result.offset = offset;
  if (is_contiguous()) return result;

  // From the last axis on, each run of axes that steps evenly must map to whole new axes.
  int next = static_cast<int>(to.size()) - 1;
  for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0;) {
    if (shape[axis] == 1) {
      --axis;
      continue;
    }
    const Dim step = strides[axis];
    Dim run = 1;
    for (; axis >= 0 && (shape[axis] == 1 || strides[axis] == step * run); --axis) {
      run = run * shape[axis];
    }
    for (Dim covered = 1; covered != run; --next) {
      if (next < 0) return std::nullopt;
      result.strides[next] = step * covered;
      covered = covered * to[next];
    }
  }
  return result;
}

}  // namespace infer
