#include "backends/cpu/preferences.h"

#include "ops/conv.h"
#include "ops/pad.h"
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

/// Along one axis, a transposed convolution is a plain one that makes `stride` pixels at once, as
/// its channels. It then needs no kernel compiled for each length, and speech has many lengths.
bool interleave_phases(Match& m) {
  const Node& node = m.root();
  const auto& [window, groups, extra] = *node.op.as<ConvTranspose>();
  if (!window.channels_last || window.axes.size() != 1 || window.axes[0].dilation != 1 ||
      groups != 1 || window.axes[0].stride > window.axes[0].size || !node.inputs[1].constant() ||
      node.outputs[0].is_empty() || node.inputs[0].fact().is_empty()) {
    return false;
  }
  const WindowAxis& axis = window.axes[0];
  const Value x = m.tap(node.inputs[0]);
  const Dim outputs = node.outputs[0].shape[2];
  const Dim length = node.outputs[0].shape[1];
  const int64_t taps = ceil_div(axis.size, axis.stride);
  const Value padded = pad_axis(m.tap(node.inputs[1]), 2, 0, taps * axis.stride - axis.size);
  const Value reversed =
      slice(reshape(padded, {x.size(2), outputs, taps, axis.stride}), 2, taps - 1, taps, -1);
  const Value filters = reshape(transpose(reversed, Permutation({3, 1, 0, 2})),
                                {axis.stride * outputs, x.size(2), taps});
  const Dim beyond = ask_max(ceil_div(axis.pad_before + length, axis.stride) - x.size(1), 0);
  const Value phases = wire(
      Conv{{{{.size = taps, .pad_before = taps - 1, .pad_after = beyond}}, true}}, {x, filters});
  return m.replace(slice(reshape(phases, {x.size(0), phases.size(1) * axis.stride, outputs}), 1,
                         axis.pad_before, length));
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
          {"interleave-phases", patterns::op<ConvTranspose>(), interleave_phases},
          {"split-reduction", patterns::op<Reduce>(), split_reduction}};
}

}  // namespace infer::cpu
