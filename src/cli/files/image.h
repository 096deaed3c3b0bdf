#pragma once

#include <filesystem>

#include "files/file_options.h"
#include "infer/signature.h"
#include "infer/tensor.h"

namespace infer::cli {

/// Whether the port's type and shape could be those of an image.
bool takes_image(const Port& port);

/// A PNG or JPEG file, upright, with the size, channels and layout of the port.
Tensor read_image(const std::filesystem::path& path, const Port& port, const FileOptions& options,
                  Notes& notes);

/// Undoes the normalization, and clamps.
void write_image(const std::filesystem::path& path, const Tensor& tensor,
                 const FileOptions& options);

}  // namespace infer::cli
