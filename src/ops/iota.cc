#include "ops/iota.h"

#include <numeric>

namespace infer {

Facts Iota::infer(Inputs /*inputs*/) const {
  Fact fact{DType::I64, {ask_size(count)}};
  if (fact.can_track_elements()) {
    fact.elements.emplace();
    for (int64_t i = 0; i < count.hint(); ++i) fact.elements->emplace_back(i);
  }
  return {fact};
}

void Iota::evaluate(const Evaluation& call) {
  const auto values = call.outputs[0].mutable_values<int64_t>();
  std::iota(values.begin(), values.end(), int64_t{0});
}

Value iota(Graph& graph, Dim count) { return graph.wire(Iota{count}, {})[0]; }

}  // namespace infer
