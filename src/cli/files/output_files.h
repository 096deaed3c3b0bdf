#pragma once

#include <filesystem>

#include "infer/signature.h"
#include "inputs.h"
#include "options.h"

namespace infer::cli {

/// Whether outputs can be saved under this name.
bool is_output_file(const std::filesystem::path& path);

/// In the format of its extension. A sound has the rate of the input's, unless one is given.
void save_outputs(const std::filesystem::path& path, const NamedTensors& outputs,
                  const Inputs& inputs, FileOptions options);

/// Reads a data set folder or a file, and names each tensor after its output. Text has no types,
/// and takes those of the `outputs` that were computed.
NamedTensors read_expected(const std::filesystem::path& path, const std::vector<Port>& ports,
                           const NamedTensors& outputs);

}  // namespace infer::cli
