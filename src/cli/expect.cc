#include "expect.h"

#include "infer/error.h"

namespace infer::cli {

std::vector<Comparison> compare_outputs(const NamedTensors& outputs, const NamedTensors& expected,
                                        Tolerance tolerance) {
  std::vector<Comparison> comparisons;
  for (const auto& [name, got] : outputs) {
    if (const Tensor* want = expected.find(name)) {
      comparisons.push_back(compare(name, got, *want, tolerance));
    }
  }
  if (comparisons.empty()) throw Error("--expect holds none of the outputs that were computed");
  return comparisons;
}

}  // namespace infer::cli
