#pragma once

#include <filesystem>

#include "files/file_options.h"
#include "infer/signature.h"
#include "infer/tensor.h"

namespace infer::cli {

/// An object gives values by the names of `ports`. A list of objects gives each of the `open` ports
/// a value for each row. Anything else is the value of the first of those.
NamedTensors read_json(const std::filesystem::path& path, const std::vector<Port>& ports,
                       const std::vector<Port>& open, Notes& notes);

/// An object with nested lists, which `read_json` reads back exactly.
void write_json(const std::filesystem::path& path, const NamedTensors& tensors);

}  // namespace infer::cli
