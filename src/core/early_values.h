#pragma once

#include "core/graph.h"

namespace infer {

/// The outputs of an operator, if they can be had cheaply while the graph is being built: shape
/// arithmetic, views of constants, and small constants. Otherwise nothing.
Values early_values(Graph& graph, const Op& op, Inputs inputs, const Facts& outputs);

/// Whether the inputs are constants, and neither the operator nor its outputs depend on a symbol.
bool is_foldable(const Op& op, Inputs inputs, const Facts& outputs);

/// Computes a foldable operator into constants of `graph`.
Values fold(Graph& graph, const Op& op, Inputs inputs, const Facts& outputs);

}  // namespace infer
