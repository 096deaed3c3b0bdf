#include "backends/cpu/preferences.h"

#include "backends/cpu/group_norm.h"
#include "backends/cpu/simd/tile.h"
#include "core/convert.h"
#include "core/element_type.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/pad.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/views.h"
#include "optim/channels_last.h"

namespace infer::cpu {
namespace {

/// Whether a few steps, none of them a transpose, lead to it from the model's inputs.
bool is_near_inputs(Value x) {
  constexpr size_t kMostSteps = 12;
  Values sources{x};
  for (size_t next = 0; next < sources.size(); ++next) {
    if (next >= kMostSteps || sources[next].produced_by<Transpose>()) return false;
    const Values& operands = sources[next].node().inputs;
    sources.insert(sources.end(), operands.begin(), operands.end());
  }
  return true;
}

/// With no convolution before it, a pooling would transpose for its own sake. Instead each channel
/// becomes an image.
bool pool_planes(Match& m) {
  Pool op = *m.root().op.as<Pool>();
  const Value x = m.root().inputs[0];
  if (std::exchange(op.window.channels_last, true) || x.fact().is_empty() || !is_near_inputs(x)) {
    return false;
  }
  Dims planes(x.shape().begin() + 1, x.shape().end());
  planes[0] = planes[0] * x.size(0);
  planes.push_back(1);
  return m.replace(reshape(wire(op, {reshape(m.tap(x), planes)}), m.root().outputs[0].shape));
}

/// Whether its phases need few more taps than it has. Along one axis any waste is borne, since
/// oneDNN compiles a kernel for each length, and speech has many lengths. It is also borne with so
/// few channels that the phases only fill idle lanes.
bool has_even_phases(const Window& window, Dim channels) {
  return std::ranges::all_of(window.axes, [&](const WindowAxis& axis) {
    return axis.dilation == 1 && axis.stride <= axis.size &&
           (window.axes.size() == 1 || 2 * channels.hint() <= lanes() ||
            axis.size % axis.stride == 0);
  });
}

/// The filters of the plain convolution, whose output channels are the phases of each old one.
Value phase_filters(Value filters, const Window& window) {
  const int count = static_cast<int>(window.axes.size());
  Dims split{filters.size(0), filters.size(1)};
  Dims merged{filters.size(1), filters.size(0)};
  for (int i = 0; i < count; ++i) {
    const auto& axis = window.axes[i];
    const int64_t taps = ceil_div(axis.size, axis.stride);
    filters = pad_axis(filters, 2 + i, 0, taps * axis.stride - axis.size);
    split.insert(split.end(), {taps, axis.stride});
    merged[0] = merged[0] * axis.stride;
    merged.push_back(taps);
  }
  filters = reshape(filters, split);
  std::vector<int> order{1, 0};
  for (int i = 0; i < count; ++i) {
    filters = reverse(filters, 2 + 2 * i);
    order.insert(order.begin() + i, 3 + 2 * i);
    order.push_back(2 + 2 * i);
  }
  return reshape(transpose(filters, Permutation(order)), merged);
}

/// A transposed convolution is a plain one that makes a block of pixels at once, as its channels.
bool interleave_phases(Match& m) {
  const Node& node = m.root();
  const auto& [window, groups, extra] = *node.op.as<ConvTranspose>();
  if (!window.channels_last || groups != 1 || window.axes.size() > 3 ||
      !has_even_phases(window, node.outputs[0].shape.back()) || !node.inputs[1].constant() ||
      node.outputs[0].is_empty() || node.inputs[0].fact().is_empty()) {
    return false;
  }
  const Value x = m.tap(node.inputs[0]);
  const Dims& result = node.outputs[0].shape;
  const int count = static_cast<int>(window.axes.size());
  Window plain{.channels_last = true};
  for (int i = 0; i < count; ++i) {
    const WindowAxis& axis = window.axes[i];
    const int64_t taps = ceil_div(axis.size, axis.stride);
    const Dim blocks = ceil_div(axis.pad_before + result[1 + i], axis.stride);
    plain.axes.push_back(
        {.size = taps, .pad_before = taps - 1, .pad_after = ask_max(blocks - x.size(1 + i), 0)});
  }
  Value y = wire(Conv{plain}, {x, phase_filters(m.tap(node.inputs[1]), window)});

  Dims split = y.shape();
  Dims merged = y.shape();
  split.back() = merged.back() = result.back();
  std::vector<int> order{0};
  for (int i = 0; i < count; ++i) {
    split.insert(split.end() - 1, window.axes[i].stride);
    merged[1 + i] = merged[1 + i] * window.axes[i].stride;
    order.insert(order.end(), {1 + i, 1 + count + i});
  }
  order.push_back(1 + 2 * count);
  y = reshape(transpose(reshape(y, split), Permutation(order)), merged);
  for (int i = 0; i < count; ++i) y = slice(y, 1 + i, window.axes[i].pad_before, result[1 + i]);
  return m.replace(y);
}

bool widen_reduction(Match& m) {
  const Value x = m.root().inputs[0];
  const DType wide = reducing_type(m.root().op.as<Reduce>()->kind, x.dtype());
  // With no elements, the result is a bound of the narrow type.
  if (wide == x.dtype() || x.fact().is_empty()) return false;
  return m.replace(cast(wire(m.root().op, {cast(m.tap(x), wide)}), x.dtype()));
}

/// The kernel reduces neighbouring axes, so a reduction over others is done in turns.
bool split_reduction(Match& m) {
  const auto& [kind, axes] = *m.root().op.as<Reduce>();
  const auto gap = std::ranges::adjacent_find(axes, [](int a, int b) { return b != a + 1; });
  // A mean of integers rounds, and so must divide only once.
  if (gap == axes.end() || (kind == Reduction::Mean && !is_float(m.root().outputs[0].dtype))) {
    return false;
  }
  const Value inner = reduce(kind, m.tap(m.root().inputs[0]), {gap + 1, axes.end()});
  return m.replace(reduce(kind, inner, {axes.begin(), gap + 1}));
}

}  // namespace

DType reducing_type(Reduction kind, DType dtype) {
  return kind == Reduction::Mean && !is_float(dtype) ? wide_type(dtype) : machine_type(dtype);
}

Rules layout_preferences() {
  return {channels_last<Conv>(),
          channels_last<ConvTranspose>(),
          {"prefer-planes", patterns::op<Pool>(), pool_planes},
          channels_last<Pool>(),
          prefer_group_norm(),
          {"interleave-phases", patterns::op<ConvTranspose>(), interleave_phases},
          {"widen-reduction", patterns::op<Reduce>(), widen_reduction},
          {"split-reduction", patterns::op<Reduce>(), split_reduction}};
}

}  // namespace infer::cpu
