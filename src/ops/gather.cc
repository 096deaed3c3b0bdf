#include "ops/gather.h"

#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/scatter.h"
#include "ops/views.h"

namespace infer {

Facts Gather::infer(Inputs inputs) const {
  const Dims& indices = inputs[1].shape();
  Dims shape = inputs[0].shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.begin(), indices.end());
  return {{inputs[0].dtype(), shape}};
}

void Gather::evaluate(const Evaluation& call) const {
  const auto [outer, length, inner] = AroundAxis(call.inputs[0].shape(), axis);
  const auto indices = call.inputs[1].values<int64_t>();
  const DType dtype = call.inputs[0].dtype();
  const auto stride = static_cast<int64_t>(size_of(dtype)) * inner;
  const RowWalk walk({outer, inner}, {{std::ssize(indices) * inner, 1}, {length * inner, 1}});
  const auto* const from = static_cast<const std::byte*>(call.inputs[0].data());
  auto* to = static_cast<std::byte*>(call.outputs[0].mutable_data());
  for (const int64_t index : indices) {
    copy_rows(walk, 0, walk.rows(), dtype, to, from + checked_index(index, length) * stride);
    to += stride;
  }
}

std::optional<AxisLinks> Gather::along(Inputs inputs, int result_axis) const {
  const int indexed = inputs[1].rank();
  if (result_axis < axis) return AxisLinks{result_axis, std::nullopt};
  if (result_axis < axis + indexed) return AxisLinks{std::nullopt, result_axis - axis};
  return AxisLinks{result_axis - indexed + 1, std::nullopt};
}

Value Gather::gradient(const Backward& back) const {
  const Value indices = merge_axes_from(back.inputs[1], 0);
  Dims shape = back.input().shape();
  shape[axis] = indices.size(0);
  return scatter_slices(filled_like(back.input(), 0), indices, reshape(back.gradient, shape), axis,
                        Reduction::Sum);
}

void fail_on_index(int64_t index, int64_t length) {
  fail("the index ", index, " is out of range for an axis of size ", length);
}

Value as_indices(Value indices) {
  if (!is_integer(indices.dtype())) fail("indices must be integers, not ", indices.dtype());
  return cast(indices, DType::I64);
}

Value gather(Value x, Value indices, int axis) {
  indices = as_indices(indices);
  const Gather op{normalize_axis(axis, x.rank())};
  if (const auto& known = indices.fact().elements; known && known->size() == 1) {
    const Dim index = known->front();
    const Dim position = ask_less(index, 0) ? index + x.size(op.axis) : index;
    checked_index(index.hint(), x.size(op.axis).hint());
    return reshape(slice(x, op.axis, position, 1), op.infer(Values{x, indices})[0].shape);
  }
  return wire(op, {x, indices});
}

}  // namespace infer
