#include "ops/rotary.h"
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
    return rotate_pairs(m[x], m[cosines], m[sines], false);
  });
}

}  // namespace infer
