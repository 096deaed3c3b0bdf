#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "infer/signature.h"
#include "infer/tensor.h"

// Small pieces of reading and writing text.
namespace infer::cli {

/// The pieces between separators, without the spaces around them.
std::vector<std::string> split(std::string_view text, char separator);
/// Of ASCII letters only.
std::string lower_case(std::string text);
/// A whole number that is not negative, or nothing.
std::optional<std::int64_t> parse_size(std::string_view text);

/// Spells control characters as escapes, so that text from a file cannot command a terminal.
std::string printable(std::string_view text);
std::string quote(std::string_view name);
/// The first few names, quoted, and how many more there are.
std::string list(const std::vector<std::string>& names);
std::vector<std::string> names_of(const std::vector<Port>& ports);

/// A quantity with a decimal prefix, such as "46.7 MB".
std::string with_unit(std::int64_t amount, std::string_view unit);

}  // namespace infer::cli
