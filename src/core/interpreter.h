#pragma once

#include "core/graph.h"

// The reference interpreter: slow and plain. It folds constants, and tests hold kernels against it.
namespace infer {

/// Computes one operator of any kind. The inputs may be strided, and so may a view's output.
std::vector<Tensor> evaluate(const Op& op, std::span<const Tensor> inputs,
                             const std::vector<TensorType>& outputs, const Sizes& sizes);

/// Computes `wanted` from the graph's inputs. `sizes` must cover every symbol on the way.
std::vector<Tensor> interpret(Inputs wanted, std::span<const Tensor> inputs, const Sizes& sizes);

}  // namespace infer
