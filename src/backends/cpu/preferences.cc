#include "backends/cpu/preferences.h"

#include "ops/conv.h"
#include "ops/layer_norm.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/softmax.h"
#include "ops/views.h"

namespace infer::cpu {
namespace {

/// Replaces the root by `op`, which works with this axis of the first input moved to the end.
bool with_axis_last(Match& m, const Op& op, int axis) {
  Values inputs = m.tap(m.root().inputs);
  inputs[0] = move_axis(inputs[0], axis, -1);
  return m.replace(move_axis(wire(op, inputs), -1, axis));
}

template <class T>
Rule channels_last() {
  return {"prefer-channels-last", patterns::op<T>(), [](Match& m) {
            T op = *m.root().op.as<T>();
            return !std::exchange(op.window.channels_last, true) && with_axis_last(m, op, 1);
          }};
}

template <class T>
Rule rows_last() {
  return {"prefer-last-axis", patterns::op<T>(), [](Match& m) {
            T op = *m.root().op.as<T>();
            const int axis = std::exchange(op.axis, m.root().outputs[0].rank() - 1);
            return axis != op.axis && with_axis_last(m, op, axis);
          }};
}

/// The kernel reduces neighbouring axes, so a reduction over others is done in turns.
bool split_reduction(Match& m) {
  const auto& [kind, axes] = *m.root().op.as<Reduce>();
  const auto gap = std::ranges::adjacent_find(axes, [](int a, int b) { return b != a + 1; });
  if (gap == axes.end() || m.root().outputs[0].dtype != DType::F32) return false;
  const Value inner = reduce(kind, m.tap(m.root().inputs[0]), {gap + 1, axes.end()});
  return m.replace(reduce(kind, inner, {axes.begin(), gap + 1}));
}

}  // namespace

Rules layout_preferences() {
  return {channels_last<Conv>(),  channels_last<ConvTranspose>(),
          channels_last<Pool>(),  rows_last<Softmax>(),
          rows_last<LayerNorm>(), {"split-reduction", patterns::op<Reduce>(), split_reduction}};
}

}  // namespace infer::cpu
