#pragma once

#include <filesystem>

#include "infer/tensor.h"

// NumPy's file for several arrays: a zip archive with a member NAME.npy for each.
namespace infer {

NamedTensors read_npz(const std::filesystem::path& path);
/// Writes no compression, and replaces the file only once the new one is whole.
void write_npz(const std::filesystem::path& path, const NamedTensors& tensors);

}  // namespace infer
