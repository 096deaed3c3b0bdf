#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "infer/model.h"

namespace infer {

/// What can be told of a model without running it.
struct ModelReport {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  Metadata metadata;
  /// Everything that stops it from running, a line for each kind. Empty if nothing was found.
  std::vector<std::string> problems;
};

/// Reads the file alone, and none of its external data. Throws only if it is not an ONNX model.
/// Of the options, only the memory limit and the custom operators matter.
ModelReport check(const std::filesystem::path& path, const ModelOptions& options = {});

}  // namespace infer
