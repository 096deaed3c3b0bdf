#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "infer/signature.h"
#include "infer/tensor.h"

namespace infer::cli {

/// One element, in the widest type of its kind.
using Element = std::variant<bool, std::int64_t, std::uint64_t, double, std::string>;

/// The element at a row-major position of a contiguous tensor.
Element element_at(const Tensor& tensor, std::int64_t position);
std::string to_text(const Element& element);
/// For a file: the fewest digits that read back the same, and a string as it is.
std::string exact_text(const Tensor& tensor, std::int64_t position);

/// Over the elements that are not NaN.
struct Statistics {
  double min = 0;
  double max = 0;
  double mean = 0;
  std::int64_t nans = 0;
};

struct Score {
  std::int64_t index = 0;
  std::string label;  ///< Empty if the model names no classes.
  double value = 0;
};

/// What a person wants to know of an output at a glance.
struct Summary {
  std::string name;
  Tensor tensor;
  std::vector<Element> values;  ///< All of them if they are few, else the first few.
  std::optional<Statistics> statistics;
  std::vector<Score> top;      ///< The highest first, if the tensor is a vector of scores.
  std::vector<Summary> items;  ///< The first few of a sequence; or a map's keys, and its values.
  std::vector<Summary> rows;   ///< The first few, if each is a vector of scores that have labels.
};

/// The class names in the model's "labels" property, one a line or separated by commas.
std::vector<std::string> labels_of(const Metadata& metadata);

/// How vectors of scores are shown.
struct Ranking {
  std::vector<std::string> labels;
  std::size_t count = 0;
};

/// Whether it is a batch of several vectors of this length.
bool has_rows_of(const Tensor& tensor, std::size_t length);

Summary summarize(const std::string& name, const Tensor& tensor, const Ranking& ranking);

}  // namespace infer::cli
