#pragma once

#include "runtime/call.h"
#include "runtime/placement.h"
#include "runtime/plan.h"

namespace infer {

/// Turns a graph as built into the one that is run.
using Rewriter = std::function<RewriteLog(Graph&)>;

struct PlanRequest {
  WeightStore& weights;
  Backends backends;
  const Rewriter& rewrite;
  const Call& call;
  /// The values of the first symbols: the call's sizes, and any that it has measured since.
  std::span<const int64_t> sizes;
};

/// Gives the graph the call's inputs, with a symbol for each axis that the source leaves open.
Values add_inputs(Graph& graph, const Call& call);

/// Builds, optimizes and lowers a graph for one call. If the build fails only because a size was
/// guessed, the result is a probe.
std::shared_ptr<Plan> build_plan(const PlanRequest& request);

}  // namespace infer
