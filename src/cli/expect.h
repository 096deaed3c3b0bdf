#pragma once

#include <vector>

#include "infer/compare.h"
#include "infer/tensor.h"

namespace infer::cli {

/// Compares the outputs that are in both sets.
std::vector<Comparison> compare_outputs(const NamedTensors& outputs, const NamedTensors& expected,
                                        Tolerance tolerance);

}  // namespace infer::cli
