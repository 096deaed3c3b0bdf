#include "backends/cpu/preferences.h"
#include "backends/cpu/simd/tile.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/views.h"

namespace infer::cpu {
namespace {

/// Groups that are narrower than a vector are joined, with zeros between them. A depthwise
/// convolution has a kernel of its own.
bool merge_groups(Match& m) {
  const auto& [window, groups] = *m.root().op.as<Conv>();
  const Value given = m.root().inputs[1];
  if (!given.constant() || given.fact().is_empty() || given.dtype() != DType::F32 ||
      given.size(1) == 1) {
    return false;
  }
  const int64_t outputs = ask_value(given.size(0)) / groups;
  int64_t joined = std::max<int64_t>(lanes() / outputs, 1);
  while (groups % joined != 0) --joined;
  if (joined == 1) return false;

  const Tensor diagonal = Tensor::zeros(DType::Bool, {joined, 1, joined, 1});
  for (int64_t at = 0; at < diagonal.size(); at += joined + 1) {
    diagonal.mutable_values<bool>()[at] = true;
  }
  Dims shape = given.shape();
  const Value blocks = reshape(
      m.tap(given), {groups / joined, joined, outputs, 1, product(std::span(shape).subspan(1))});
  const Value filters =
      where(blocks.graph().add_constant(diagonal), blocks, scalar_like(blocks, 0));
  shape[1] = shape[1] * joined;
  return m.replace(
      wire(Conv{window, groups / joined}, {m.tap(m.root().inputs[0]), reshape(filters, shape)}));
}

}  // namespace

Rules group_preferences() { return {{"merge-groups", patterns::op<Conv>(), merge_groups}}; }

}  // namespace infer::cpu
