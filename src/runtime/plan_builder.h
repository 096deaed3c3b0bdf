#pragma once

#include "runtime/call.h"
#include "runtime/plan.h"

namespace infer {

struct PlanRequest {
  WeightStore& weights;
  const Device& device;
  bool optimize;
  const Call& call;
  /// The values of the first symbols: the call's sizes, and any that it has measured since.
  std::span<const int64_t> sizes;
};

/// Builds, optimizes and lowers a graph for one call. If the build fails only because a size was
/// guessed, the result is a probe.
std::shared_ptr<Plan> build_plan(const PlanRequest& request);

}  // namespace infer
