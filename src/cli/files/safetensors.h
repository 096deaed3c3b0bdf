#pragma once

#include <filesystem>

#include "infer/tensor.h"

namespace infer::cli {

/// In the order in which their values lie.
NamedTensors read_safetensors(const std::filesystem::path& path);
void write_safetensors(const std::filesystem::path& path, const NamedTensors& tensors);

}  // namespace infer::cli
