#pragma once

#include "runtime/placement.h"
#include "runtime/plan.h"

namespace infer {

/// Fills in a plan's slots and stages with what `roots` need: views become layouts, other nodes
/// become steps, and the steps are ordered for the least memory.
void lower(std::span<const Node* const> roots, std::span<const StateWiring> states,
           const Placement& placement, Plan& plan);

}  // namespace infer
