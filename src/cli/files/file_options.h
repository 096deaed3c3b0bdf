#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace infer::cli {

/// A model's value for a pixel's is (pixel - mean) / deviation, where a pixel runs from 0 to 1.
struct Normalization {
  std::array<float, 3> mean = {0, 0, 0};  ///< Of red, green and blue.
  std::array<float, 3> deviation = {1, 1, 1};
};

/// A name such as "imagenet", or MEAN/DEVIATION with one number or three on each side.
std::optional<Normalization> parse_normalization(const std::string& text);

/// What a file does not say of how it becomes a tensor, or a tensor becomes one.
struct FileOptions {
  std::optional<Normalization> normalization;
  bool crop = false;
  bool bgr = false;
  int sample_rate = 0;
  std::vector<std::string> columns;
  std::optional<char> decimal_mark;
};

/// Sentences that tell the user what was changed on the way.
using Notes = std::vector<std::string>;

}  // namespace infer::cli
