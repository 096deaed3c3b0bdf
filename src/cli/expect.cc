#include "expect.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>

#include "infer/error.h"
#include "infer/tensor_file.h"
#include "summary.h"
#include "words.h"

namespace infer::cli {
namespace {

struct Mismatches {
  std::int64_t count = 0;
  std::int64_t first = 0;

  void add(std::int64_t position) {
    if (count++ == 0) first = position;
  }
};

template <class T>
Mismatches find_unequal(const Tensor& got, const Tensor& want) {
  const auto a = got.values<T>();
  const auto b = want.values<T>();
  Mismatches mismatches;
  for (std::int64_t i = 0; i < got.size(); ++i) {
    if (a[i] != b[i]) mismatches.add(i);
  }
  return mismatches;
}

Mismatches find_distant(const Tensor& got, const Tensor& want, Tolerance tolerance,
                        double& max_error) {
  const auto a = got.values<double>();
  const auto b = want.values<double>();
  Mismatches mismatches;
  for (std::int64_t i = 0; i < got.size(); ++i) {
    if (a[i] == b[i] || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    const bool finite = std::isfinite(a[i]) && std::isfinite(b[i]);
    const double error = finite ? std::abs(a[i] - b[i]) : std::numeric_limits<double>::infinity();
    max_error = std::max(max_error, error);
    if (!finite || error > tolerance.absolute + tolerance.relative * std::abs(b[i])) {
      mismatches.add(i);
    }
  }
  return mismatches;
}

/// Spells a row-major position as "[0, 3]".
std::string coordinates(const Shape& shape, std::int64_t position) {
  std::string text;
  for (std::size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) {
    text.insert(0, std::format("{}{}", axis == 0 ? "" : ", ", position % shape[axis]));
  }
  return '[' + text + ']';
}

Comparison compare(const std::string& name, const Tensor& got, const Tensor& want,
                   Tolerance tolerance) {
  if (got.shape() != want.shape() ||
      (got.dtype() != want.dtype() && numpy_dtype(got.dtype()) != want.dtype())) {
    return {name, std::format("it is {}, but {} was expected", type_of(got), type_of(want))};
  }
  Comparison comparison{name};
  if (is_container(got.dtype())) {
    for (std::int64_t i = 0; i < got.size() && comparison.matches(); ++i) {
      const Comparison item =
          compare(name, got.items()[i].contiguous(), want.items()[i], tolerance);
      comparison.max_error = std::max(comparison.max_error, item.max_error);
      if (!item.matches()) comparison.difference = std::format("item {}: {}", i, item.difference);
    }
    return comparison;
  }
  Mismatches mismatches;
  if (got.dtype() == DType::String) {
    mismatches = find_unequal<std::string>(got, want);
  } else if (is_float(got.dtype())) {
    mismatches =
        find_distant(got.cast(DType::F64), want.cast(DType::F64), tolerance, comparison.max_error);
  } else {
    mismatches = find_unequal<std::int64_t>(got.cast(DType::I64), want.cast(DType::I64));
  }
  if (mismatches.count > 0) {
    comparison.difference = std::format(
        "{} of {} values differ; the first, at {}, is {}, but {} was expected", mismatches.count,
        got.size(), coordinates(got.shape(), mismatches.first),
        to_text(element_at(got, mismatches.first)), to_text(element_at(want, mismatches.first)));
  }
  return comparison;
}

}  // namespace

NamedTensors read_expected(const std::filesystem::path& path, const std::vector<Port>& outputs) {
  if (is_directory(path) || !path.has_extension()) return read_data_set_outputs(path, outputs);
  NamedTensors expected = read_tensors(path);
  if (expected.size() == 1 && outputs.size() == 1) return {{outputs.front().name, expected.at(0)}};
  for (const auto& [name, tensor] : expected) {
    if (std::ranges::count(outputs, name, &Port::name) > 0) continue;
    throw Error(std::format("{} holds {}, which names no output. The outputs are: {}",
                            quote(path.native()), quote(name), list(names_of(outputs))));
  }
  return expected;
}

std::vector<Comparison> compare(const NamedTensors& outputs, const NamedTensors& expected,
                                Tolerance tolerance) {
  std::vector<Comparison> comparisons;
  for (const auto& [name, got] : outputs) {
    if (const Tensor* want = expected.find(name)) {
      comparisons.push_back(compare(name, got.contiguous(), *want, tolerance));
    }
  }
  if (comparisons.empty()) throw Error("--expect holds none of the outputs that were computed");
  return comparisons;
}

}  // namespace infer::cli
