#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace infer::cli {

enum class Format : std::uint8_t { Npy, Npz, Proto, Safetensors, Json, Csv, Image, Sound };

/// By the extension, in any letter case.
std::optional<Format> format_of(const std::filesystem::path& path);

}  // namespace infer::cli
