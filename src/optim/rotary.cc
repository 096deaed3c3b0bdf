#include "ops/concat.h"
#include "ops/elementwise.h"
#include "ops/views.h"
#include "optim/rules.h"

namespace infer {
namespace {

using namespace patterns;  // NOLINT(google-build-using-namespace)

/// Whether the value is the first half of the last axis of its operand, or the second.
bool is_half(Value value, int which) {
  const Slice& slice = *value.produced_by<Slice>();
  return slice.axis == value.rank() - 1 && slice.step == 1 && slice.start == which * slice.count &&
         value.operand(0).size(-1) == 2 * slice.count;
}

/// Gives the two halves of the last axis an axis of their own.
Value in_halves(Value x) {
  Dims shape = x.shape();
  const bool is_repeated = shape.back() == 1;
  if (!is_repeated) shape.back() = floor_div(shape.back(), 2);
  shape.insert(shape.end() - 1, is_repeated ? 1 : 2);
  return reshape(x, shape);
}

}  // namespace

/// Swapping the halves is then a view that steps backward, and the sign moves to the sines, which
/// all layers share. What is left is one chain of element-wise work.
Rule fuse_rotary_embedding() {
  const Pattern x;
  const Pattern cosines;
  const Pattern sines;
  const Pattern first = op<Slice>({x});
  const Pattern second = op<Slice>({x});
  const Pattern rotated = op<Concat>({call(Fn::Neg, {second}), first});
  return fusion("fuse-rotary-embedding", x * cosines + rotated * sines, [=](Match& m) {
    const int last = m.found(x).rank() - 1;
    if (!is_float(m.found(x).dtype()) || last + 2 > limits::kRank ||
        m.found(rotated).produced_by<Concat>()->axis != last || !is_half(m.found(first), 0) ||
        !is_half(m.found(second), 1)) {
      return Value();
    }
    const Value halves = in_halves(m[x]);
    const Value signs =
        halves.graph().add_constant(Tensor::copy({-1.0, 1.0}, {2, 1}).cast(halves.dtype()));
    const Value result = halves * in_halves(m[cosines]) +
                         slice(halves, last, 1, 2, -1) * (in_halves(m[sines]) * signs);
    return reshape(result, m.root().outputs[0].shape);
  });
}

}  // namespace infer
