#include "core/graph_ops.h"

#include "core/convert.h"

namespace infer {

void Measure::read(const Tensor& input, Shape& sizes) {
  // The least integer cannot be negated, and its neighbour means the same wherever it is used.
  const Tensor flat = input.contiguous();
  for (const int64_t value : flat.values<int64_t>()) sizes.push_back(std::max(value, -INT64_MAX));
}

Facts DimValues::infer(Inputs /*inputs*/) const {
  return {{.dtype = dtype, .shape = to_dims(shape), .elements = elements}};
}

void DimValues::evaluate(const Evaluation& evaluation) const {
  const Shape values = evaluation.sizes(elements);
  convert(Tensor::borrow(values, shape), evaluation.outputs[0]);
}

}  // namespace infer
