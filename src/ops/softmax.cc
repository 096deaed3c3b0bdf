#include "ops/softmax.h"

#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"

namespace infer {

Facts Softmax::infer(Inputs inputs) {
  require_float(inputs[0]);
  return {{inputs[0].dtype(), inputs[0].shape()}};
}

Values Softmax::decompose(Inputs inputs) const {
  const Value x = at_least_f32(inputs[0]);
  const Value weights = exp(x - reduce(Reduction::Max, x, {axis}));
  return {cast(weights / reduce(Reduction::Sum, weights, {axis}), inputs[0].dtype())};
}

Values LogSoftmax::decompose(Inputs inputs) const {
  const Value x = at_least_f32(inputs[0]);
  const Value shifted = x - reduce(Reduction::Max, x, {axis});
  return {cast(shifted - log(reduce(Reduction::Sum, exp(shifted), {axis})), inputs[0].dtype())};
}

}  // namespace infer
