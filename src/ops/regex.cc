#include "ops/regex.h"

#include <re2/re2.h>

#include "core/error.h"

namespace infer {

Regex::Regex(const std::string& pattern) {
  RE2::Options options(RE2::Quiet);
  options.set_longest_match(true);
  compiled_ = std::make_shared<const RE2>(pattern, options);
  if (!compiled_->ok()) fail("the pattern ", quote(pattern), " is invalid: ", compiled_->error());
}

bool Regex::matches_fully(std::string_view text) const { return RE2::FullMatch(text, *compiled_); }

std::optional<std::string_view> Regex::find(std::string_view text, size_t start) const {
  absl::string_view match;
  if (!compiled_->Match(text, start, text.size(), RE2::UNANCHORED, &match, 1)) return std::nullopt;
  return match;
}

}  // namespace infer
