#include "files/file_options.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "files/spelling.h"
#include "words.h"

namespace infer::cli {
namespace {

bool parse_colours(const std::string& text, std::array<float, 3>& colours) {
  const std::vector<std::string> words = split(text, ',');
  if (words.size() != 1 && words.size() != 3) return false;
  for (std::size_t i = 0; i < colours.size(); ++i) {
    colours[i] = parse_number(words[i % words.size()], '.').value_or(Number{NAN}).value;
  }
  return std::ranges::all_of(colours, [](float value) { return std::isfinite(value); });
}

}  // namespace

std::optional<Normalization> parse_normalization(const std::string& text) {
  constexpr float kStep = 1.0F / 255;
  const std::map<std::string, Normalization> named = {
      {"unit", {}},
      {"signed", {{0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}}},
      {"bytes", {{0, 0, 0}, {kStep, kStep, kStep}}},
      {"imagenet", {{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}}},
      {"clip", {{0.48145466, 0.4578275, 0.40821073}, {0.26862954, 0.26130258, 0.27577711}}},
  };
  if (named.contains(text)) return named.at(text);
  const std::vector<std::string> sides = split(text, '/');
  Normalization given;
  const bool is_valid = sides.size() == 2 && parse_colours(sides[0], given.mean) &&
                        parse_colours(sides[1], given.deviation) &&
                        std::ranges::count(given.deviation, 0) == 0;
  return is_valid ? std::optional(given) : std::nullopt;
}

}  // namespace infer::cli
