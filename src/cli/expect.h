#pragma once

#include <filesystem>
#include <vector>

#include "infer/compare.h"
#include "infer/signature.h"
#include "infer/tensor.h"

namespace infer::cli {

/// Reads a data set folder or a tensor file, and names each tensor after its output.
NamedTensors read_expected(const std::filesystem::path& path, const std::vector<Port>& outputs);

/// Compares the outputs that are in both sets.
std::vector<Comparison> compare_outputs(const NamedTensors& outputs, const NamedTensors& expected,
                                        Tolerance tolerance);

}  // namespace infer::cli
