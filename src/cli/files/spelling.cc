#include "files/spelling.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "words.h"

namespace infer::cli {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_ascii(char letter) { return (letter & 0x80) == 0; }

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at < text.size(); at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// In lower case, and with plain spaces, minus signs and apostrophes.
std::string folded(std::string_view text) {
  std::string result(text);
  if (std::ranges::all_of(text, is_ascii)) return lower_case(result);
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> normal(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(result.c_str())), std::free);
  if (normal) result = reinterpret_cast<const char*>(normal.get());
  result = replaced(replaced(result, "\u2212", "-"), "\u2019", "'");
  return result.erase(result.find_last_not_of(' ') + 1).erase(0, result.find_first_not_of(' '));
}

/// Drops the marks from such as "12,345,678", and leaves any other start of `text` alone.
void drop_thousands_marks(std::string& text, char decimal_mark) {
  const auto first = text.begin() + text.starts_with('-');
  auto mark = std::find_if_not(first, text.end(), is_digit);
  if (mark == first || mark == text.end() || mark - first > 3 || *first == '0') return;
  const char kind = *mark;
  if (kind == decimal_mark || std::string_view(".,' ").find(kind) == text.npos) return;
  std::string joined(text.begin(), mark);
  while (mark != text.end() && *mark == kind) {
    const auto end = std::find_if_not(mark + 1, text.end(), is_digit);
    if (end - mark != 4) return;
    joined.append(mark + 1, end);
    mark = end;
  }
  text = joined.append(mark, text.end());
}

}  // namespace

std::optional<Number> parse_number(std::string_view cell, char decimal_mark) {
  std::string text = folded(cell);
  if (text == "true" || text == "false") return Number{text == "true" ? 1.0L : 0.0L, true};
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  drop_thousands_marks(text, decimal_mark);
  if (decimal_mark == ',') {
    if (text.find('.') != text.npos) return std::nullopt;
    std::ranges::replace(text, ',', '.');
  }
  // Rounding twice, through a long double, could miss the nearest double. But large numbers need
  // all the bits of a 64-bit integer.
  const auto read = [&](auto& value) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size();
  };
  Number number{.is_integer = text.find_first_not_of("-0123456789") == text.npos};
  if (double value = 0; read(value) && !(std::abs(value) >= 0x1p53 && std::abs(value) <= 0x1p64)) {
    number.value = value;
  } else if (!read(number.value)) {
    return std::nullopt;
  }
  return number;
}

bool is_missing(std::string_view text) {
  constexpr auto kWords = std::to_array<std::string_view>({"", "na", "n/a", "#n/a", "nan", "null"});
  return (text.empty() || !is_digit(text[0])) && std::ranges::count(kWords, folded(text)) > 0;
}

std::string loose_name(std::string_view name) {
  std::string text = folded(name);
  std::erase_if(text, [](char letter) { return is_ascii(letter) && std::isalnum(letter) == 0; });
  return text;
}

}  // namespace infer::cli
