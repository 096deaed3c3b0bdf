#pragma once

#include "runtime/plan.h"

namespace infer {

/// The arena's live peak in a plan that writes the parts of Concats in place.
struct JoinedPeak {
  int64_t bytes;
  /// If no result took room before its last part. Copying the parts could save no more than that.
  int64_t bytes_if_joined_late;
};

/// Reorders the steps within each stage for the least memory at the symbols' hints, and fills in
/// their flush lists. Returns nothing if no Concat is joined in the arena.
std::optional<JoinedPeak> order_steps(Plan& plan);

/// The most bytes that are live in the arena of an ordered plan.
int64_t peak_of(const Plan& plan);

struct OrderedStep {
  const Step* step;
  std::vector<int> flushes;
};

/// The steps of all stages, in the order of the nodes that they descend from as far as they can be.
std::vector<OrderedStep> steps_in_file_order(const Plan& plan);

}  // namespace infer
