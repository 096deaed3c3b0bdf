#include "backends/cpu/group_norm.h"

#include "ops/conv.h"
#include "ops/layer_norm.h"
#include "ops/views.h"

namespace infer::cpu {
namespace {

/// Whether a few steps lead to it from a convolution, whose result has its channels last.
bool follows_convolution(Value x) {
  constexpr size_t kMostSteps = 32;
  Values sources{x};
  for (size_t next = 0; next < std::min(sources.size(), kMostSteps); ++next) {
    const Node& node = sources[next].node();
    if (node.op.as<Conv>() || node.op.as<ConvTranspose>()) return true;
    std::ranges::copy_if(node.inputs, std::back_inserter(sources), [&](Value input) {
      return input.node().varies && input.rank() >= x.rank();
    });
  }
  return false;
}

bool normalize_channels_last(Match& m) {
  constexpr int64_t kFewestChannels = 8;  // Fewer would leave most of a vector empty.
  const auto& [axis, epsilon, centers] = *m.root().op.as<LayerNorm>();
  const Value rows = m.root().inputs[0];
  const Value x = rows.operand(0);
  if (axis != rows.rank() - 1 || x.rank() < 3 || x.dtype() != DType::F32 || x.fact().is_empty() ||
      !follows_convolution(x)) {
    return false;
  }
  const Dim pixels = product(std::span(x.shape()).subspan(2));
  const int64_t size = rows.size(axis).hint() / pixels.hint();
  const auto channels = x.size(1).constant();
  // Single planes are lines already, whichever way the axes lie.
  if (size < 2 || !channels || *channels < kFewestChannels || *channels % size != 0 ||
      pixels == 1 || !ask_equal(rows.size(axis), pixels * size)) {
    return false;
  }
  const Value y = wire(GroupNorm{size, epsilon, centers}, {move_axis(m.tap(x), 1, -1)});
  return m.replace(reshape(move_axis(y, -1, 1), rows.shape()));
}

}  // namespace

Values GroupNorm::decompose(Inputs inputs) const {
  const Value planes = move_axis(inputs[0], -1, 1);
  const Dim pixels = product(std::span(planes.shape()).subspan(2));
  const Value groups =
      reshape(planes, {planes.size(0), floor_div(planes.size(1), group_size), group_size, pixels});
  return {move_axis(reshape(normalize_from(groups, 2, epsilon, centers), planes.shape()), 1, -1)};
}

Dim GroupNorm::flops(Inputs inputs, const Facts& outputs) {
  return LayerNorm::flops(inputs, outputs);
}

Rule prefer_group_norm() {
  using patterns::op;
  return {"prefer-group-norm", op<LayerNorm>({op<Reshape>()}), normalize_channels_last};
}

}  // namespace infer::cpu
