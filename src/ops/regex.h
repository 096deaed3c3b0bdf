#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace infer {

/// A pattern over UTF-8 text, in RE2's syntax. Matching takes time linear in the text.
class Regex {
 public:
  explicit Regex(const std::string& pattern);

  bool matches_fully(std::string_view text) const;
  /// The longest of the leftmost matches that start at `start` or later.
  std::optional<std::string_view> find(std::string_view text, size_t start) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace infer
