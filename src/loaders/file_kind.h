#pragma once

#include <string_view>

#include "core/error.h"
#include "loaders/byte_source.h"

namespace infer {

/// Throws if `source` is empty, or is of a kind that people often mistake for `expected`.
void reject_known_mistakes(const ByteSource& source, std::string_view expected);

/// Runs `parse`. If that finds fault and the file is plainly something else, says that instead.
/// Signatures are short enough to occur by chance, so they never condemn a file that parses.
template <class Parse>
decltype(auto) parse_as(std::string_view expected, const ByteSource& source, const Parse& parse) {
  try {
    return parse();
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Invalid) reject_known_mistakes(source, expected);
    throw;
  }
}

}  // namespace infer
