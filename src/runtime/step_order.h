#pragma once

#include "runtime/plan.h"

namespace infer {

/// Reorders the steps within each stage for the least memory, and fills in their flush lists.
void order_steps(Plan& plan, Sizes sizes);

/// The most bytes that are live in the arena of an ordered plan.
int64_t peak_of(const Plan& plan, Sizes sizes);

struct OrderedStep {
  const Step* step;
  std::vector<int> flushes;
};

/// The steps of all stages, in the order of the nodes that they descend from as far as they can be.
std::vector<OrderedStep> steps_in_file_order(const Plan& plan);

}  // namespace infer
