#include "ops/concat.h"

#include "ops/checks.h"
#include "ops/views.h"

namespace infer {

Facts Concat::infer(Inputs inputs) const {
  require_same_dtype(inputs);
  Dims shape = inputs[0].shape();
  for (const Value& part : inputs.subspan(1)) {
    bool fits = part.rank() == inputs[0].rank();
    for (int other = 0; fits && other < part.rank(); ++other) {
      fits = other == axis || ask_equal(part.size(other), shape[other]);
    }
    if (!fits) {
      fail("the shapes ", inputs[0].shape(), " and ", part.shape(), " cannot be joined on axis ",
           axis);
    }
    shape[axis] = shape[axis] + part.size(axis);
  }
  return {{inputs[0].dtype(), shape}};
}

void Concat::evaluate(const Evaluation& call) const {
  int64_t start = 0;
  for (const Tensor& part : call.inputs) {
    call.outputs[0].slice(axis, start, part.shape()[axis]).assign(part);
    start += part.shape()[axis];
  }
}

Value Concat::gradient(const Backward& back) const {
  Dim start = 0;
  for (const Value& part : back.inputs.first(back.index)) start = start + part.size(axis);
  return slice(back.gradient, axis, start, back.input().size(axis));
}

Value concat(Values parts, int axis) {
  const Value first = parts[0];
  axis = normalize_axis(axis, first.rank());
  Concat{axis}.infer(parts);
  erase_if(parts, [&](Value part) { return part.size(axis) == 0; });
  if (parts.size() <= 1) return parts.empty() ? first : parts[0];
  return wire(Concat{axis}, parts);
}

}  // namespace infer
