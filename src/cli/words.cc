#include "words.h"

#include <algorithm>
#include <charconv>
#include <format>

namespace infer::cli {

std::vector<std::string> split(std::string_view text, char separator) {
  constexpr std::string_view kSpaces = " \t\r";
  std::vector<std::string> pieces;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    std::string& piece = pieces.emplace_back(text.substr(start, end - start));
    piece.erase(piece.find_last_not_of(kSpaces) + 1).erase(0, piece.find_first_not_of(kSpaces));
    start = end + 1;
  }
  return pieces;
}

std::string lower_case(std::string text) {
  for (char& letter : text) letter = std::tolower(static_cast<unsigned char>(letter));
  return text;
}

std::optional<std::int64_t> parse_size(std::string_view text) {
  std::int64_t size = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), size);
  if (error != std::errc() || end != text.data() + text.size() || size < 0) return std::nullopt;
  return size;
}

std::string printable(std::string_view text) {
  std::string shown;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : 0);
    if (byte == '\n') {
      shown += "\\n";
    } else if (byte < 0x20 || byte == 0x7f) {
      shown += std::format("\\x{:02x}", byte);
    } else if (byte == 0xc2 && next >= 0x80 && next < 0xa0) {  // The second block of controls.
      shown += std::format("\\u{:04x}", next);
      ++i;
    } else {
      shown += text[i];
    }
  }
  return shown;
}

std::string quote(std::string_view name) { return '"' + printable(name) + '"'; }

std::string list(const std::vector<std::string>& names) {
  constexpr std::size_t kShown = 8;
  if (names.empty()) return "none";
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), kShown); ++i) {
    text += (i == 0 ? "" : ", ") + quote(names[i]);
  }
  return names.size() > kShown ? std::format("{} and {} more", text, names.size() - kShown) : text;
}

std::vector<std::string> names_of(const std::vector<Port>& ports) {
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &Port::name);
  return names;
}

std::string with_unit(std::int64_t amount, std::string_view unit) {
  auto scaled = static_cast<double>(amount);
  std::string prefix;
  for (const char larger : std::string_view("kMGTPE")) {
    if (scaled < 999.5) break;
    scaled /= 1000;
    prefix = larger;
  }
  return std::format("{:.3g} {}{}", scaled, prefix, unit);
}

}  // namespace infer::cli
