#pragma once

#include "core/graph.h"

namespace infer {

/// The same value, from a node of its own that is never folded while the graph is built. A gradient
/// with respect to it counts the readers of this result, and no other readers of `x`.
Value watch(Value x);

/// Wires the gradient of `sum(weights * of)` with respect to each of the `watched` values, in a
/// graph that no patch has touched. Null weights are ones. Only floats carry a gradient.
Values differentiate(Value of, Value weights, Inputs watched);

}  // namespace infer
