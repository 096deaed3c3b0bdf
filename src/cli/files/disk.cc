#include "files/disk.h"

#include <unistd.h>
#include <utf8proc.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

namespace infer::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_with_errno() { throw Error(std::generic_category().message(errno)); }

void require_utf8(std::string_view text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  for (std::int64_t at = 0; at < std::ssize(text);) {
    utf8proc_int32_t letter = 0;
    const std::int64_t length = utf8proc_iterate(bytes + at, std::ssize(text) - at, &letter);
    if (length < 0 || letter == 0) {
      const auto line = 1 + std::ranges::count(text.substr(0, at), '\n');
      throw Error("line " + std::to_string(line) +
                  (length < 0 ? " is not UTF-8" : " has a zero byte") +
                  ". Save the file as UTF-8 text, which spreadsheets call \"CSV UTF-8\".");
    }
    at += length;
  }
}

}  // namespace

std::string extension_of(const fs::path& path) { return lower_case(path.extension()); }

std::string read_bytes(const fs::path& path) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) throw Error(error.message());
  if (size == 0) throw Error("it is empty");
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), size)) fail_with_errno();
  return bytes;
}

std::string read_text(const fs::path& path) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  std::string text = read_bytes(path);
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  require_utf8(text);
  return text;
}

void replace_file(const fs::path& name, const std::function<void(const fs::path&)>& write) {
  // A pipe or a device, such as /dev/stdout, must not be replaced, and neither must a link.
  if (fs::is_other(name)) return write(name);
  const fs::path path = fs::weakly_canonical(name);
  const fs::path partial = path.native() + '.' + std::to_string(getpid()) + ".partial";
  try {
    write(partial);
    if (rename(partial.c_str(), path.c_str()) != 0) fail_with_errno();
  } catch (...) {
    unlink(partial.c_str());
    throw;
  }
}

void write_bytes(const fs::path& path, std::string_view bytes) {
  replace_file(path, [&](const fs::path& partial) {
    std::ofstream file(partial, std::ios::binary);
    file << bytes;
    file.close();
    if (!file) fail_with_errno();
  });
}

}  // namespace infer::cli
