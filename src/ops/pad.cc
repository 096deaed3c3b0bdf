#include "ops/pad.h"

#include "core/axis_change.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/iota.h"
#include "ops/reduce.h"
#include "ops/scatter.h"
#include "ops/views.h"

namespace infer {
namespace {

/// `count` positions of an axis, `step` apart.
Tensor stepped(const Tensor& x, int axis, int64_t start, int64_t count, int64_t step) {
  Shape shape = x.shape();
  Shape strides = x.strides();
  shape[axis] = count;
  strides[axis] *= step;
  return x.view(std::move(shape), std::move(strides), start * x.strides()[axis]);
}

/// Fills an axis from `end` on, by continuing the `length` positions that lie before it.
void continue_axis(const Tensor& y, int axis, int64_t end, int64_t length, Pad::Mode mode,
                   const ForRanges& for_ranges) {
  const int64_t size = y.shape()[axis];
  while (end < size) {
    Tensor source = stepped(y, axis, end - 1, size - end, 0);
    if (mode == Pad::Mode::Reflect && length > 1) {
      source = stepped(y, axis, end - 2, std::min(size - end, length - 1), -1);
    } else if (mode == Pad::Mode::Wrap) {
      source = y.slice(axis, end - length, std::min(size - end, length));
    }
    copy_in_ranges(y.slice(axis, end, source.shape()[axis]), source, for_ranges);
    end += source.shape()[axis];
  }
}

void pad_part(const Tensor& x, const Tensor& y, Shape starts, Pad::Mode mode, const Tensor& fill,
              const ForRanges& for_ranges) {
  Shape filled = x.shape();
  const auto filled_part = [&] { return y.view(filled, y.strides(), dot(starts, y.strides())); };
  copy_in_ranges(filled_part(), x, for_ranges);
  for (int axis = y.rank(); axis-- > 0;) {
    const int64_t size = y.shape()[axis];
    const int64_t start = std::exchange(starts[axis], 0);
    const int64_t length = std::exchange(filled[axis], size);
    if (length == size) continue;
    const Tensor part = filled_part();
    if (mode == Pad::Mode::Constant) {
      for (const Tensor& border :
           {part.slice(axis, 0, start), part.slice(axis, start + length, size - start - length)}) {
        copy_in_ranges(border, fill.view(border.shape(), Shape(y.rank())), for_ranges);
      }
    } else {
      const Tensor backward = stepped(part, axis, size - 1, size, -1);
      continue_axis(part, axis, start + length, length, mode, for_ranges);
      continue_axis(backward, axis, size - start, length, mode, for_ranges);
    }
  }
}

}  // namespace

Facts Pad::infer(Inputs inputs) const {
  require_same_dtype(inputs);
  Dims shape = inputs[0].shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const Dim added = before[axis] + after[axis];
    if (mode != Mode::Constant && shape[axis] == 0 && !ask_equal(added, 0)) {
      fail("an empty axis can be padded only with a constant");
    }
    shape[axis] = shape[axis] + added;
  }
  return {{inputs[0].dtype(), shape}};
}

void Pad::evaluate(const Evaluation& call, const ForRanges& for_ranges) const {
  const Tensor& x = call.inputs[0];
  const Tensor& y = call.outputs[0];
  const Shape starts = call.sizes(before);
  const Tensor fill = mode == Mode::Constant ? call.inputs[1] : Tensor();
  // The borders are quicker to fill while the part that they surround is in the cache.
  constexpr int64_t kElementsInPart = 1 << 16;
  const auto axis = static_cast<int>(
      std::ranges::find_if(y.shape(), [](int64_t size) { return size > 1; }) - y.shape().begin());
  if (y.size() < 2 * kElementsInPart || x.shape()[axis] != y.shape()[axis] ||
      y.size() / y.shape()[axis] > 4 * kElementsInPart) {
    return pad_part(x, y, starts, mode, fill, for_ranges);
  }
  const int64_t length = y.shape()[axis];
  const int64_t thickness = ceil_div(kElementsInPart, y.size() / length);
  for_ranges(ceil_div(length, thickness), kElementsInPart, [&](int64_t first, int64_t last) {
    const int64_t start = first * thickness;
    const int64_t count = std::min(length, last * thickness) - start;
    pad_part(x.slice(axis, start, count), y.slice(axis, start, count), starts, mode, fill, in_turn);
  });
}

std::optional<Op> Pad::changed(const AxisChange& change) const {
  Pad result{Dims(change.to().size()), Dims(change.to().size()), mode};
  for (int axis = 0; axis < std::ssize(before); ++axis) {
    if (before[axis] == 0 && after[axis] == 0) continue;
    const auto position = change.position_of(axis);
    if (!position) return std::nullopt;
    result.before[*position] = before[axis];
    result.after[*position] = after[axis];
  }
  return result;
}

std::optional<AxisLinks> Pad::along(Inputs inputs, int axis) const {
  return before[axis] == 0 && after[axis] == 0 ? lined_up(inputs, axis) : std::nullopt;
}

Value Pad::gradient(const Backward& back) const {
  const Value x = back.inputs[0];
  if (back.index == 1) {
    const Value is_fill = pad(filled_like(x, 0), *this, scalar_like(x, 1));
    return sum_to(back.gradient * is_fill, back.input().shape());
  }
  Value gradient = back.gradient;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (mode == Mode::Constant) {
      gradient = slice(gradient, axis, before[axis], x.size(axis));
    } else if (before[axis] != 0 || after[axis] != 0) {
      const Value sources =
          pad(iota(x.graph(), x.size(axis)), {{before[axis]}, {after[axis]}, mode});
      const Value zeros = filled_like(slice(gradient, axis, 0, x.size(axis)), 0);
      gradient = scatter_slices(zeros, sources, gradient, axis, Reduction::Sum);
    }
  }
  return gradient;
}

Value pad(Value x, Pad amounts, Value fill) {
  bool adds = false;
  for (int axis = 0; axis < x.rank(); ++axis) {
    Dim& before = amounts.before[axis];
    Dim& after = amounts.after[axis];
    const Dim size = x.size(axis) + before + after;
    if (ask_less(size, 0)) fail("it crops more than there is of axis ", axis, " of ", x.shape());
    const Dim start = ask_min(ask_max(-before, 0), x.size(axis));
    const Dim kept = ask_max(x.size(axis) - start + ask_min(after, 0), 0);
    x = slice(x, axis, start, kept);
    before = ask_clamp(before, 0, size);
    after = size - before - kept;
    adds = adds || before != 0 || after != 0;
  }
  if (!adds) return x;
  if (amounts.mode != Pad::Mode::Constant) return wire(amounts, {x});
  if (!fill) fill = x.graph().add_constant(Tensor::zeros(x.dtype(), {}));
  return wire(amounts, {x, reshape(fill, Dims(x.rank(), 1))});
}

Value pad_axis(Value x, int axis, Dim before, Dim after, Value fill) {
  Pad amounts{Dims(x.rank()), Dims(x.rank())};
  axis = normalize_axis(axis, x.rank());
  amounts.before[axis] = before;
  amounts.after[axis] = after;
  return pad(x, std::move(amounts), fill);
}

}  // namespace infer
