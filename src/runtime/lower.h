#pragma once

#include "runtime/plan.h"
#include "runtime/state_wiring.h"

namespace infer {

/// Fills in a plan's slots and stages with what `roots` need: views become layouts, other nodes
/// become steps, and the steps are ordered for the least memory.
void lower(std::span<const Node* const> roots, std::span<const StateWiring> states,
           const Backend& device, Plan& plan);

}  // namespace infer
