#pragma once

#include "backends/cpu/threads.h"
#include "backends/device.h"
#include "ops/attention.h"

namespace infer::cpu {

/// What each way to compute attention starts from.
class AttentionOperands {
 protected:
  AttentionOperands(const Attention& op, const Threads& threads, const BoundOperands& operands)
      : op_(op),
        threads_(threads),
        queries_(operands.inputs[0]),
        keys_(operands.inputs[1]),
        values_(operands.inputs[2]),
        group_(queries_.shape[1] / keys_.shape[1]) {
    if (operands.inputs.size() > 3) {
      mask_strides_ = broadcast_strides(operands.inputs[3].shape, operands.inputs[3].strides);
    }
  }

  /// How many keys there are up to the last that the mask does not shut out. Those after it get a
  /// weight of exactly zero, and need no work. A mask that shuts out all of them is only a bias.
  int64_t visible_keys(const float* mask) const {
    constexpr auto kShut = static_cast<float>(Attention::kSwallowsScores);
    int64_t count = keys_.shape[2];
    while (count > 0 && mask[count - 1] <= kShut) --count;
    return count > 0 && mask[count - 1] > kShut / 1024 ? count : keys_.shape[2];
  }

  Attention op_;
  Threads threads_;
  Strided queries_;
  Strided keys_;
  Strided values_;
  Shape mask_strides_;  ///< Empty if there is no mask.
  int64_t group_;       ///< The heads that share a key head.
};

}  // namespace infer::cpu
