#include <algorithm>
#include <cmath>
#include <format>
#include <limits>

#include "core/error.h"
#include "infer/compare.h"
#include "infer/tensor_file.h"

namespace infer {
namespace {

struct Mismatches {
  int64_t count = 0;
  int64_t first = 0;

  void add(int64_t position) {
    if (count++ == 0) first = position;
  }
};

template <class T>
Mismatches find_unequal(const Tensor& got, const Tensor& want) {
  const auto a = got.values<T>();
  const auto b = want.values<T>();
  Mismatches mismatches;
  for (int64_t i = 0; i < got.size(); ++i) {
    if (a[i] != b[i]) mismatches.add(i);
  }
  return mismatches;
}

Mismatches find_distant(const Tensor& got, const Tensor& want, Tolerance tolerance,
                        double& max_error) {
  const auto a = got.values<double>();
  const auto b = want.values<double>();
  Mismatches mismatches;
  for (int64_t i = 0; i < got.size(); ++i) {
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
std::string coordinates(const Shape& shape, int64_t position) {
  Shape index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) {
    index[axis] = position % shape[axis];
  }
  return cat('[', join(index, ", "), ']');
}

std::string element_text(const Tensor& tensor, int64_t position, int digits) {
  const Tensor one = tensor.view({}, {}, position);
  if (one.dtype() == DType::String) return quote(one.values<std::string>()[0]);
  if (one.dtype() == DType::Bool) return one.values<bool>()[0] ? "true" : "false";
  if (one.dtype() == DType::U64) return cat(one.values<std::uint64_t>()[0]);
  if (is_integer(one.dtype())) return cat(one.cast(DType::I64).values<int64_t>()[0]);
  return std::format("{:.{}g}", one.cast(DType::F64).values<double>()[0], digits);
}

Comparison compare_items(const std::string& name, const Tensor& got, const Tensor& want,
                         Tolerance tolerance) {
  Comparison comparison{name};
  for (int64_t i = 0; i < got.size() && comparison.matches(); ++i) {
    const Comparison item = compare(name, got.items()[i], want.items()[i], tolerance);
    comparison.max_error = std::max(comparison.max_error, item.max_error);
    if (!item.matches()) comparison.difference = cat("item ", i, ": ", item.difference);
  }
  return comparison;
}

}  // namespace

Comparison compare(const std::string& name, const Tensor& got, const Tensor& expected,
                   Tolerance tolerance) {
  if (got.shape() != expected.shape() ||
      (got.dtype() != expected.dtype() && numpy_dtype(got.dtype()) != expected.dtype())) {
    return {name, cat("it is ", type_of(got), ", but ", type_of(expected), " was expected")};
  }
  const Tensor a = got.contiguous();
  const Tensor b = expected.contiguous();
  if (is_container(a.dtype())) return compare_items(name, a, b, tolerance);

  Comparison comparison{name};
  Mismatches mismatches;
  if (a.dtype() == DType::String) {
    mismatches = find_unequal<std::string>(a, b);
  } else if (is_float(a.dtype())) {
    mismatches =
        find_distant(a.cast(DType::F64), b.cast(DType::F64), tolerance, comparison.max_error);
  } else {
    mismatches = find_unequal<int64_t>(a.cast(DType::I64), b.cast(DType::I64));
  }
  if (const auto [count, first] = mismatches; count > 0) {
    int digits = 6;
    while (digits < 17 && element_text(a, first, digits) == element_text(b, first, digits)) {
      ++digits;
    }
    comparison.difference =
        cat(count, " of ", a.size(), " values differ; the first, at ",
            coordinates(a.shape(), first), ", is ", element_text(a, first, digits), ", but ",
            element_text(b, first, digits), " was expected");
  }
  return comparison;
}

std::string type_of(const Tensor& tensor) {
  if (tensor.dtype() == DType::None) return "none";
  if (tensor.dtype() == DType::Sequence) return cat("sequence of ", tensor.size());
  if (tensor.dtype() == DType::Map) return cat("map of ", tensor.map_keys().size());
  return cat(tensor.dtype(), " ", tensor.shape());
}

}  // namespace infer
