#pragma once

#include <gmock/gmock.h>

#include <source_location>

#include "support/graphs.h"

namespace infer::test {

/// A test that runs on every device present, the CPU among them. Its parameter is a device's key.
class OnEachDevice : public testing::TestWithParam<std::string> {
 protected:
  static bool is_cpu() { return GetParam() == "cpu"; }
  static Runner runner(const Wiring& wiring, const Tensors& examples);

  /// The results must be close to the reference evaluator's, on each of the calls. On a GPU, no
  /// step may run on the host. Returns the operators of the last call's steps.
  static std::vector<std::string> expect_right(
      const Wiring& wiring, const std::vector<Tensors>& calls, Tolerance tolerance = {},
      std::source_location caller = std::source_location::current());
};

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

/// Whole numbers from `low` to `high`.
Tensor random_integers(const Shape& shape, int low, int high, DType dtype = DType::I64,
                       unsigned seed = 1);

}  // namespace infer::test
