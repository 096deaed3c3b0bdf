#include "support/tensors.h"

#include <cmath>
#include <cstring>
#include <random>

namespace infer::test {

Tensor random_floats(const Shape& shape, unsigned seed, float low, float high) {
  std::mt19937 random(seed);
  Tensor tensor = Tensor::uninitialized(DType::F32, shape);
  for (float& value : tensor.mutable_values<float>()) {
    value = std::lerp(low, high, static_cast<float>(random() >> 8) * 0x1p-24F);
  }
  return tensor;
}

Tensor with_element(const Tensor& tensor, std::int64_t position, float value) {
  Tensor copy = tensor.clone();
  copy.mutable_values<float>()[position < 0 ? position + copy.size() : position] = value;
  return copy;
}

testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected,
                                  Tolerance tolerance) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return testing::AssertionFailure()
           << name_of(actual.dtype()) << " " << to_string(actual.shape()) << " is not "
           << name_of(expected.dtype()) << " " << to_string(expected.shape());
  }
  if (!is_float(actual.dtype())) {
    if (have_same_bits(actual, expected)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the " << name_of(actual.dtype()) << " elements differ";
  }
  const Tensor wide_actual = actual.cast(DType::F64);
  const Tensor wide_expected = expected.cast(DType::F64);
  const auto found = wide_actual.values<double>();
  const auto wanted = wide_expected.values<double>();
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double slack = tolerance.absolute + tolerance.relative * std::abs(wanted[i]);
    if (found[i] == wanted[i] || (std::isnan(found[i]) && std::isnan(wanted[i])) ||
        (std::isfinite(wanted[i]) && std::abs(found[i] - wanted[i]) <= slack)) {
      continue;
    }
    return testing::AssertionFailure() << "element " << i << " of " << to_string(actual.shape())
                                       << " is " << found[i] << ", not " << wanted[i];
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult are_close(const Tensors& actual, const Tensors& expected,
                                   Tolerance tolerance) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " tensors, not " << expected.size();
  }
  for (std::size_t i = 0; i < actual.size(); ++i) {
    auto result = is_close(actual[i], expected[i], tolerance);
    if (!result) return result << " (in tensor " << i << ")";
  }
  return testing::AssertionSuccess();
}

bool have_same_bits(const Tensor& a, const Tensor& b) {
  if (a.dtype() != b.dtype() || a.shape() != b.shape()) return false;
  const Tensor left = a.contiguous();
  const Tensor right = b.contiguous();
  if (a.dtype() == DType::String) {
    return std::ranges::equal(left.values<std::string>(), right.values<std::string>());
  }
  return a.size() == 0 || std::memcmp(left.data(), right.data(), a.byte_size()) == 0;
}

}  // namespace infer::test
