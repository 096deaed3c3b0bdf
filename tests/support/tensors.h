#pragma once

#include <gtest/gtest.h>

#include <vector>

#include "infer/tensor.h"

namespace infer::test {

using Tensors = std::vector<Tensor>;

/// Float32 numbers spread evenly from `low` to `high`. One seed always gives the same ones.
Tensor random_floats(const Shape& shape, unsigned seed = 1, float low = -1, float high = 1);

/// A copy of a float32 tensor, with one element changed. A negative position counts from the end.
Tensor with_element(const Tensor& tensor, std::int64_t position, float value);

/// A number may be off by `absolute + relative * |expected|`.
struct Tolerance {
  double relative = 1e-5;
  double absolute = 1e-5;
};
constexpr Tolerance kExact{0, 0};

/// The types and shapes must be equal, and NaNs and infinities must be in the same places.
testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected,
                                  Tolerance tolerance = {});
testing::AssertionResult are_close(const Tensors& actual, const Tensors& expected,
                                   Tolerance tolerance = {});

bool have_same_bits(const Tensor& a, const Tensor& b);

}  // namespace infer::test
