#pragma once

#include "support/graphs.h"

namespace infer::test {

struct Optimized {
  std::vector<std::string> steps;
  std::vector<std::string> kernels;
  std::vector<std::string> patches;
  std::set<std::string> declined;
};

/// What the optimizer makes of a wiring. It must still compute what the reference does.
inline Optimized optimized(const Wiring& wiring, const Tensors& inputs) {
  Runner runner(wiring, inputs);
  EXPECT_TRUE(are_close(runner.run(inputs), reference(wiring, inputs)));
  return {runner.steps(), runner.kernels(), runner.patches(), runner.declined()};
}

}  // namespace infer::test
