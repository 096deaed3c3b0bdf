#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "infer/error.h"
#include "words.h"

// Whole files. Messages say "it", and `naming_file` says which.
namespace infer::cli {

/// In lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

std::string read_bytes(const std::filesystem::path& path);
/// Without its byte-order mark. Throws unless it is UTF-8.
std::string read_text(const std::filesystem::path& path);

/// Has `write` make a file beside `path`, and renames that. A failure leaves any older file alone.
void replace_file(const std::filesystem::path& name,
                  const std::function<void(const std::filesystem::path&)>& write);
void write_bytes(const std::filesystem::path& path, std::string_view bytes);

/// Runs `work`, and starts its errors with such as `cannot read "a.csv"`.
template <class Work>
auto naming_file(const std::string& verb, const std::filesystem::path& path, const Work& work) {
  try {
    return work();
  } catch (const std::runtime_error& error) {
    throw Error("cannot " + verb + ' ' + quote(path.native()) + ": " + error.what());
  }
}

}  // namespace infer::cli
