#include "expect.h"

#include <algorithm>
#include <format>

#include "infer/error.h"
#include "infer/tensor_file.h"
#include "words.h"

namespace infer::cli {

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
