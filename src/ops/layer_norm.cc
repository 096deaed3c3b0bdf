#include "ops/layer_norm.h"

#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"
#include "ops/views.h"

namespace infer {

Facts LayerNorm::infer(Inputs inputs) {
  require_float(inputs[0]);
  return {{inputs[0].dtype(), inputs[0].shape()}};
}

Values LayerNorm::decompose(Inputs inputs) const {
  Value x = at_least_f32(inputs[0]);
  if (centers) x = x - reduce(Reduction::Mean, x, {axis});
  return {cast(x / sqrt(reduce(Reduction::Mean, x * x, {axis}) + epsilon), inputs[0].dtype())};
}

Value normalize_from(Value x, int first_axis, double epsilon, bool centers) {
  return reshape(wire(LayerNorm{first_axis, epsilon, centers}, {merge_axes_from(x, first_axis)}),
                 x.shape());
}

}  // namespace infer
