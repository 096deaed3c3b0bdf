#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "files/convert.h"

// Numbers and names, as people and spreadsheets write them.
namespace infer::cli {

/// Takes an exponent, groups of thousands, "inf", "true" and "false".
std::optional<Number> parse_number(std::string_view cell, char decimal_mark);

/// Whether a cell is empty, or says that it has no value.
bool is_missing(std::string_view text);

/// A name without its letter case, spaces and punctuation.
std::string loose_name(std::string_view name);

}  // namespace infer::cli
