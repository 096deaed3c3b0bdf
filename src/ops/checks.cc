#include "ops/checks.h"

namespace infer {

void require_same_dtype(Inputs inputs) {
  for (const Value& input : inputs) {
    if (input.dtype() != inputs[0].dtype()) {
      fail("the inputs must have one type, but are ", inputs[0].dtype(), " and ", input.dtype());
    }
  }
}

void require_float(Value input) {
  if (!is_float(input.dtype())) fail("a float input is needed, not ", input.dtype());
}

void require_rank_at_least(Value input, int rank) {
  if (input.rank() < rank) {
    fail("an input needs at least ", rank, " axes, but has shape ", input.shape());
  }
}

void require_rank(Value input, int rank) {
  if (input.rank() != rank) fail("an input needs ", rank, " axes, but has shape ", input.shape());
}

void require_shape(Value input, const Dims& shape, std::string_view what) {
  if (!ask_equal(input.shape(), shape)) {
    fail(what, " must have shape ", shape, ", not ", input.shape());
  }
}

int normalize_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) fail("there is no axis ", axis, " among ", rank, " axes");
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::optional<Dim> broadcast_size(Dim a, Dim b) {
  if (a == 1) return b;
  if (b == 1) return a;
  if (!ask_equal(a, b)) return std::nullopt;
  return b.constant() ? b : a;
}

Dims broadcast_shape(Inputs inputs, int axes) {
  Dims shape(axes, 1);
  for (const Value& input : inputs) {
    if (input.rank() != inputs[0].rank()) {
      fail("the shapes ", inputs[0].shape(), " and ", input.shape(), " differ in rank");
    }
    for (int axis = 0; axis < axes; ++axis) {
      const auto size = broadcast_size(shape[axis], input.size(axis));
      if (!size) {
        std::vector<Dims> shapes;
        for (const Value& each : inputs) shapes.push_back(each.shape());
        fail("the shapes ", join(shapes, " and "), " cannot be broadcast together");
      }
      shape[axis] = *size;
    }
  }
  return shape;
}

}  // namespace infer
