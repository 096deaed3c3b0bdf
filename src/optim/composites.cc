#include <cmath>
#include <numbers>

#include "ops/elementwise.h"
#include "ops/layer_norm.h"
#include "ops/reduce.h"
#include "optim/rules.h"

namespace infer {
namespace {

using namespace patterns;  // NOLINT(google-build-using-namespace)

Rule activation(std::string_view name, Fn fn, const Pattern& x, const Pattern& pattern) {
  return fusion(name, pattern, [=](Match& m) {
    return is_float(m.found(x).dtype()) ? apply(fn, {m[x]}) : Value();
  });
}

Pattern clamped(const Pattern& x, double low, double high) {
  return call(Fn::Min, {call(Fn::Max, {x, low}), high});
}

Pattern mean_of(const Pattern& x) {
  return Pattern(
      {.type = &Reduce::kName,
       .test = [](Value value) { return value.produced_by<Reduce>()->kind == Reduction::Mean; },
       .operands = {x}});
}

const std::vector<int>& axes_of(Value mean) { return mean.produced_by<Reduce>()->axes; }

Rule fuse_norm(std::string_view name, bool centers) {
  const Pattern x;
  const Pattern epsilon = any_number();
  const Pattern mean = mean_of(x);
  const Pattern centered = centers ? x - mean : x;
  const Pattern variance = mean_of(centered * centered);
  const Pattern deviation = call(Fn::Sqrt, {variance + epsilon});
  return fusion(name, either({centered / deviation, centered * (1 / deviation)}), [=](Match& m) {
    const std::vector<int>& axes = axes_of(m.found(variance));
    const double added = *m.found(epsilon).uniform();
    if (centers && axes != axes_of(m.found(mean))) {
      m.decline("the mean and the variance are over different axes");
    } else if (axes.size() == 1) {
      return wire(LayerNorm{axes[0], added, centers}, {m[x]});
    } else if (axes == axis_range(axes[0], m.found(x).rank())) {
      return normalize_from(m[x], axes[0], added, centers);
    } else {
      m.decline("it is over several axes that are not the last ones");
    }
    return Value();
  });
}

}  // namespace

Rules composite_fusions() {
  using std::numbers::pi;
  using std::numbers::sqrt2;
  const Pattern x;
  const Pattern cubic = either({x + x * x * x * 0.044715, x + x * 0.044715 * x * x});
  const Pattern tanh_argument =
      either({cubic * std::sqrt(2 / pi), x * std::sqrt(2 / pi) * (x * 0.044715 * x + 1)});
  return {
      activation("fuse-gelu", Fn::Gelu, x,
                 scaled_product(x, call(Fn::Erf, {scaled(x, 1 / sqrt2)}) + 1, 0.5)),
      activation("fuse-gelu-tanh", Fn::GeluTanh, x,
                 scaled_product(x, call(Fn::Tanh, {tanh_argument}) + 1, 0.5)),
      activation("fuse-silu", Fn::Silu, x, x * call(Fn::Sigmoid, {x})),
      activation("fuse-hard-swish", Fn::HardSwish, x,
                 either({x * clamped(scaled(x, 1.0 / 6) + 0.5, 0, 1),
                         scaled_product(x, clamped(x + 3, 0, 6), 1.0 / 6)})),
      fuse_norm("fuse-layer-norm", true),
      fuse_norm("fuse-rms-norm", false),
  };
}

}  // namespace infer
