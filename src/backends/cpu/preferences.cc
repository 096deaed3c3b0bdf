#include "backends/cpu/preferences.h"

#include "ops/conv.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/views.h"

namespace infer::cpu {
namespace {

template <class T>
bool prefer_channels_last(Match& m) {
  T op = *m.root().op.as<T>();
  if (std::exchange(op.window.channels_last, true)) return false;
  Values inputs = m.tap(m.root().inputs);
  inputs[0] = move_axis(inputs[0], 1, -1);
  return m.replace(move_axis(wire(op, inputs), -1, 1));
}

template <class T>
Rule channels_last() {
  return {"prefer-channels-last", patterns::op<T>(), prefer_channels_last<T>};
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
  return {channels_last<Conv>(),
          channels_last<ConvTranspose>(),
          channels_last<Pool>(),
          {"split-reduction", patterns::op<Reduce>(), split_reduction}};
}

}  // namespace infer::cpu
