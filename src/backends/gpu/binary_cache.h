#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace infer::gpu {

/// Compiled kernels on disk, each beside its text. The cache only saves time: a file that is
/// missing, damaged or unwritable is passed over.
class BinaryCache {
 public:
  /// `$INFER_CACHE_DIR`, else "infer" in the user's folder for caches. Empty if there is neither.
  static std::filesystem::path usual_folder();

  /// `compiler` is all but the text that a binary depends on. An empty folder keeps nothing.
  BinaryCache(const std::filesystem::path& folder, const std::string& compiler);

  std::optional<std::string> find(const std::string& text) const;
  void keep(const std::string& text, const std::string& binary) const;

 private:
  std::filesystem::path path_of(const std::string& text, std::string_view extension) const;

  std::filesystem::path folder_;
};

}  // namespace infer::gpu
