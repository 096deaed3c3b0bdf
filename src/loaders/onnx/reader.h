#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "loaders/onnx/document.h"

namespace infer::onnx {

/// Each weight is read once, straight into its tensor.
Document read_document(const std::filesystem::path& path, int threads = 1);

/// Opens no other file. Each external weight is a broadcast zero.
Document read_document_alone(const std::filesystem::path& path);

/// With an empty `external_data_folder`, a model that has external data is refused.
Document read_document(std::span<const std::byte> bytes,
                       const std::filesystem::path& external_data_folder, int threads = 1);

}  // namespace infer::onnx
