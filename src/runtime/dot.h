#pragma once

#include "core/source.h"
#include "runtime/plan.h"

namespace infer {

/// The steps that a plan for all the outputs runs on each call, as a Graphviz graph.
std::string to_dot(const Plan& plan, const Source& source, const Sizes& sizes);

}  // namespace infer
