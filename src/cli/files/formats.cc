#include "files/formats.h"

#include <algorithm>
#include <array>

#include "files/disk.h"

namespace infer::cli {

std::optional<Format> format_of(const std::filesystem::path& path) {
  using Entry = std::pair<std::string_view, Format>;
  constexpr auto kExtensions = std::to_array<Entry>({
      {".npy", Format::Npy},
      {".npz", Format::Npz},
      {".pb", Format::Proto},
      {".safetensors", Format::Safetensors},
      {".json", Format::Json},
      {".csv", Format::Csv},
      {".tsv", Format::Csv},
      {".png", Format::Image},
      {".jpg", Format::Image},
      {".jpeg", Format::Image},
      {".wav", Format::Sound},
      {".flac", Format::Sound},
  });
  const auto entry = std::ranges::find(kExtensions, extension_of(path), &Entry::first);
  return entry == kExtensions.end() ? std::nullopt : std::optional(entry->second);
}

}  // namespace infer::cli
