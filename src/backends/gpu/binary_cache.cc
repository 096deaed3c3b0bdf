#include "backends/gpu/binary_cache.h"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <utility>

#include "core/error.h"

namespace infer::gpu {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDigestLength = 16;

std::string digest(std::string_view bytes) {
  std::string digits(kDigestLength, '0');
  size_t hash = std::hash<std::string_view>()(bytes);
  for (char& digit : digits) digit = "0123456789abcdef"[std::exchange(hash, hash / 16) % 16];
  return digits;
}

std::string contents_of(const fs::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return std::move(contents).str();
}

/// Other processes see all of it or nothing.
void replace(const fs::path& path, const std::string& contents) {
  const fs::path draft = cat(path.string(), '.', gettid());
  std::ofstream(draft, std::ios::binary) << contents;
  std::error_code ignored;
  fs::rename(draft, path, ignored);
}

}  // namespace

fs::path BinaryCache::usual_folder() {
  if (const char* chosen = std::getenv("INFER_CACHE_DIR")) return chosen;
  if (const char* caches = std::getenv("XDG_CACHE_HOME"); caches && *caches) {
    return fs::path(caches) / "infer";
  }
  const char* home = std::getenv("HOME");
  return home ? fs::path(home) / ".cache/infer" : fs::path();
}

BinaryCache::BinaryCache(const fs::path& folder, const std::string& compiler)
    : folder_(folder.empty() ? folder : folder / digest(compiler)) {}

fs::path BinaryCache::path_of(const std::string& text, std::string_view extension) const {
  return folder_ / cat(digest(text), extension);
}

std::optional<std::string> BinaryCache::find(const std::string& text) const {
  if (folder_.empty() || contents_of(path_of(text, ".kernel")) != text) return std::nullopt;
  const std::string file = contents_of(path_of(text, ".binary"));
  std::string binary = file.substr(std::min(file.size(), kDigestLength));
  if (!file.starts_with(digest(text + binary))) return std::nullopt;
  return binary;
}

void BinaryCache::keep(const std::string& text, const std::string& binary) const {
  if (folder_.empty()) return;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  replace(path_of(text, ".binary"), digest(text + binary) + binary);
  replace(path_of(text, ".kernel"), text);
}

}  // namespace infer::gpu
