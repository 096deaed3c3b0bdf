#include "ops/conv.h"
#include "ops/pad.h"
#include "ops/pool.h"
#include "optim/rules.h"

namespace infer {
namespace {

using namespace patterns;  // NOLINT(google-build-using-namespace)

/// A window's own padding is zeros, and costs no copy.
template <class T>
bool merge_padding(Match& m, T op) {
  const Value padded = m.root().inputs[0];
  const Pad& pad = *padded.produced_by<Pad>();
  if (pad.mode != Pad::Mode::Constant || padded.operand(1).uniform() != 0) return false;
  for (const int axis : {0, op.window.channel_axis()}) {
    if (pad.before[axis] != 0 || pad.after[axis] != 0) return false;
  }
  for (int i = 0; i < std::ssize(op.window.axes); ++i) {
    WindowAxis& axis = op.window.axes[i];
    axis.pad_before = axis.pad_before + pad.before[op.window.spatial_axis(i)];
    axis.pad_after = axis.pad_after + pad.after[op.window.spatial_axis(i)];
  }
  Values inputs = m.root().inputs;
  inputs[0] = padded.operand(0);
  return m.replace(wire(op, m.tap(inputs)));
}

}  // namespace

Rules padding_fusions() {
  return {
      {"merge-padding", op<Conv>({op<Pad>(), Pattern()}),
       [](Match& m) { return merge_padding(m, *m.root().op.as<Conv>()); }},
      {"merge-padding", op<Pool>({op<Pad>()}),
       [](Match& m) {
         const Pool& pool = *m.root().op.as<Pool>();
         return pool.kind == Pool::Kind::Sum && merge_padding(m, pool);
       }},
  };
}

}  // namespace infer
