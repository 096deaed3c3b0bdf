#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace infer::test {

/// A new, empty folder, which is removed with all that it holds.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// Makes the folders above `path` too, and returns `path`.
std::filesystem::path write_file(const std::filesystem::path& path, std::string_view contents);
std::string read_file(const std::filesystem::path& path);

/// A file of this project, by its path from the root.
std::filesystem::path project_file(std::string_view path);

}  // namespace infer::test
