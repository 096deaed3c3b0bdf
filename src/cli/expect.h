#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "infer/signature.h"
#include "infer/tensor.h"
#include "options.h"

namespace infer::cli {

/// How one output compares with the one expected.
struct Comparison {
  std::string name;
  std::string difference;  ///< In words. Empty if they match.
  double max_error = 0;    ///< The largest absolute difference between floats.

  bool matches() const { return difference.empty(); }
};

/// Reads a data set folder or a tensor file, and names each tensor after its output.
NamedTensors read_expected(const std::filesystem::path& path, const std::vector<Port>& outputs);

/// Compares the outputs that are in both sets. Floats may differ within the tolerance, and a NaN
/// matches a NaN. Everything else must be equal.
std::vector<Comparison> compare(const NamedTensors& outputs, const NamedTensors& expected,
                                Tolerance tolerance);

}  // namespace infer::cli
