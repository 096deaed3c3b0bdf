#include "summary.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>
#include <span>

#include "words.h"

namespace infer::cli {
namespace {

constexpr std::int64_t kFewValues = 16;
constexpr std::int64_t kFirstValues = 6;
constexpr std::int64_t kFirstItems = 4;
constexpr std::int64_t kFewScores = 5;

Statistics measure(std::span<const double> values) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  Statistics statistics{.min = kNan, .max = kNan};
  double sum = 0;
  for (const double value : values) {
    if (std::isnan(value)) {
      ++statistics.nans;
      continue;
    }
    statistics.min = std::fmin(statistics.min, value);
    statistics.max = std::fmax(statistics.max, value);
    sum += value;
  }
  const std::int64_t numbers = std::ssize(values) - statistics.nans;
  statistics.mean = numbers > 0 ? sum / static_cast<double>(numbers) : kNan;
  return statistics;
}

std::vector<Score> top_scores(std::span<const double> values, const Ranking& ranking) {
  const auto& [labels, count] = ranking;
  std::vector<Score> top;
  for (std::int64_t index = 0; index < std::ssize(values); ++index) {
    if (std::isnan(values[index])) continue;
    const auto place = std::ranges::upper_bound(top, values[index], std::greater(), &Score::value);
    top.insert(place, {index, labels.size() == values.size() ? labels[index] : "", values[index]});
    if (top.size() > count) top.pop_back();
  }
  return top;
}

}  // namespace

Element element_at(const Tensor& tensor, std::int64_t position) {
  const Tensor one = tensor.view({}, {}, position);
  if (one.dtype() == DType::String) return one.values<std::string>().front();
  if (one.dtype() == DType::Bool) return one.values<bool>().front();
  if (one.dtype() == DType::U64) return one.values<std::uint64_t>().front();
  if (is_integer(one.dtype())) return one.cast(DType::I64).values<std::int64_t>().front();
  return one.cast(DType::F64).values<double>().front();
}

std::string to_text(const Element& element) {
  if (const auto* text = std::get_if<std::string>(&element)) return quote(*text);
  if (const auto* number = std::get_if<double>(&element)) return std::format("{:.6g}", *number);
  return std::visit([](const auto& value) { return std::format("{}", value); }, element);
}

std::string exact_text(const Tensor& tensor, std::int64_t position) {
  const Element element = element_at(tensor, position);
  if (const auto* text = std::get_if<std::string>(&element)) return *text;
  const auto* number = std::get_if<double>(&element);
  if (number == nullptr) return to_text(element);
  if (std::isnan(*number)) return "NaN";
  if (std::isinf(*number)) return *number > 0 ? "Infinity" : "-Infinity";
  const std::string text = tensor.dtype() == DType::F64
                               ? std::format("{}", *number)
                               : std::format("{}", static_cast<float>(*number));
  return text.find_first_of(".e") == text.npos ? text + ".0" : text;
}

std::vector<std::string> labels_of(const Metadata& metadata) {
  const auto property = metadata.properties.find("labels");
  if (property == metadata.properties.end()) return {};
  std::string_view text = property->second;
  if (text.ends_with('\n')) text.remove_suffix(1);
  return split(text, text.find('\n') == std::string_view::npos ? ',' : '\n');
}

bool has_rows_of(const Tensor& tensor, std::size_t length) {
  return tensor.rank() == 2 && tensor.shape()[0] > 1 && tensor.shape()[1] == length;
}

Summary summarize(const std::string& name, const Tensor& tensor, const Ranking& ranking) {
  Summary summary{name, tensor.contiguous()};
  const std::int64_t size = tensor.size();
  if (is_container(tensor.dtype())) {
    for (const Tensor& item : summary.tensor.items().first(std::min(size, kFirstItems))) {
      summary.items.push_back(
          summarize(std::format("{}[{}]", name, summary.items.size()), item, ranking));
    }
    return summary;
  }
  for (std::int64_t i = 0; i < (size <= kFewValues ? size : kFirstValues); ++i) {
    summary.values.push_back(element_at(summary.tensor, i));
  }
  if (size == 0 || tensor.dtype() == DType::String) return summary;

  const Tensor numbers = summary.tensor.cast(DType::F64);
  summary.statistics = measure(numbers.values<double>());
  const bool is_vector = size > 1 && std::ranges::max(tensor.shape()) == size;
  if (is_vector && is_float(tensor.dtype()) &&
      (size > kFewScores || size == ranking.labels.size())) {
    summary.top = top_scores(numbers.values<double>(), ranking);
  } else if (is_float(tensor.dtype()) && has_rows_of(tensor, ranking.labels.size())) {
    for (std::int64_t row = 0; row < std::min(tensor.shape()[0], kFirstItems); ++row) {
      summary.rows.push_back(
          summarize(std::format("{}[{}]", name, row), tensor.slice(0, row, 1), ranking));
    }
  }
  return summary;
}

}  // namespace infer::cli
