#pragma once

#include "backends/cpu/attention_operands.h"
#include "backends/cpu/host_memory.h"
#include "backends/cpu/panels.h"

namespace infer::cpu {

/// Attention for one position, as a decoder's step needs it. Its time goes into reading the cache,
/// and its heads may be too few to share evenly. So a task is a span of keys with a softmax of its
/// own, and the spans of a head are merged at the end.
class KeySpans : AttentionOperands {
 public:
  static bool fits(const BoundOperands& operands);

  KeySpans(const Attention& op, const Threads& threads, const BoundOperands& operands);

  size_t scratch_bytes() const { return scratch_.bytes(); }
  void operator()(const Frame& frame) const;

 private:
  const float* mask_of(const Frame& frame, int64_t item, int64_t head) const;
  int64_t count_visible(const Frame& frame) const;
  /// For one query and span: the weighted sum of the values, the largest score and the total
  /// weight.
  float* partial(const Frame& frame, int64_t query, int64_t span) const;
  void attend(const Frame& frame, int64_t key_head, int64_t span, int64_t visible) const;
  void merge(const Frame& frame, int64_t query, int64_t spans) const;

  Panels value_panels_;
  int64_t partial_floats_;
  Scratch scratch_;
  Scratch::Part partials_;
};

}  // namespace infer::cpu
