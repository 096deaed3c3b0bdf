#include <cmath>
#include <numbers>

#include "ops/elementwise.h"
#include "ops/layer_norm.h"
#include "ops/reduce.h"
#include "ops/softmax.h"
#include "ops/views.h"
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

Pattern reduced(Reduction kind, const Pattern& x) {
  return Pattern({.type = &Reduce::kName,
                  .test = [kind](Value value) { return value.produced_by<Reduce>()->kind == kind; },
                  .operands = {x}});
}

const std::vector<int>& axes_of(Value mean) { return mean.produced_by<Reduce>()->axes; }

/// A sum that is divided by the number of its terms.
Rule fuse_mean() {
  const Pattern x;
  const Pattern sum = reduced(Reduction::Sum, x);
  const Pattern factor = any_number();
  const Pattern divisor = any_number();
  return {"fuse-mean", either({sum * factor, sum / divisor}), [=](Match& m) {
            Dim terms = 1;
            for (const int axis : axes_of(m.found(sum))) terms = terms * m.found(x).size(axis);
            const auto count = static_cast<double>(terms.constant().value_or(0));
            Pattern::Bindings unused;
            return count > 1 && is_float(m.found(x).dtype()) && m.found(sum).use_count() == 1 &&
                   (m.found(factor) ? Pattern(1 / count).match(m.found(factor), unused)
                                    : m.found(divisor).uniform() == count) &&
                   m.replace(broadcast_to(reduce(Reduction::Mean, m[x], axes_of(m.found(sum))),
                                          m.root().outputs[0].shape));
          }};
}

Rule fuse_softmax() {
  const Pattern x;
  const Pattern greatest = reduced(Reduction::Max, x);
  const Pattern lowest({.test = [](Value value) { return value.uniform() == -INFINITY; }});
  const Pattern powers = call(Fn::Exp, {x - either({greatest, call(Fn::Max, {greatest, lowest})})});
  const Pattern total = reduced(Reduction::Sum, powers);
  return fusion("fuse-softmax", powers / total, [=](Match& m) {
    const std::vector<int>& axes = axes_of(m.found(total));
    if (axes.size() == 1 && axes == axes_of(m.found(greatest))) {
      return wire(Softmax{axes[0]}, {m[x]});
    }
    m.decline("the maximum and the sum are not over one axis");
    return Value();
  });
}

/// PyTorch divides by the deviation. Flax multiplies the gain into its inverse first, and takes the
/// variance from the mean of the squares. Keras also moves the mean into the bias.
Rule fuse_norm(std::string_view name, bool centers) {
  const Pattern x;
  const Pattern gain;
  const Pattern bias;
  const Pattern epsilon = any_number();
  const Pattern mean = reduced(Reduction::Mean, x);
  const Pattern centered = centers ? x - mean : x;
  const Pattern mean_square = reduced(Reduction::Mean, centered * centered);
  const Pattern raw_mean_square = reduced(Reduction::Mean, x * x);
  const Pattern variance =
      centers ? either({mean_square, call(Fn::Max, {raw_mean_square - mean * mean, 0})})
              : mean_square;
  const Pattern padded = variance + epsilon;
  const Pattern deviation = either({call(Fn::Sqrt, {padded}), call(Fn::Pow, {padded, 0.5})});
  const Pattern inverse = either({1 / deviation, call(Fn::Pow, {padded, -0.5})});
  const Pattern scale = inverse * gain;
  std::vector spellings{centered / deviation, centered * inverse, centered * scale};
  if (centers) spellings.push_back(x * scale + (bias - mean * scale));
  return fusion(name, either(spellings), [=](Match& m) {
    const std::vector<int>& axes =
        axes_of(m.found(m.found(mean_square) ? mean_square : raw_mean_square));
    const double added = *m.found(epsilon).uniform();
    Value result;
    if (centers && axes != axes_of(m.found(mean))) {
      m.decline("the mean and the variance are over different axes");
    } else if (!is_float(m.found(x).dtype())) {
      m.decline("it is not of floats");
    } else if (axes.size() == 1) {
      result = wire(LayerNorm{axes[0], added, centers}, {m[x]});
    } else if (axes == axis_range(axes[0], m.found(x).rank())) {
      result = normalize_from(m[x], axes[0], added, centers);
    } else {
      m.decline("it is over several axes that are not the last ones");
    }
    if (result && m.found(gain)) result = result * m[gain];
    return result && m.found(bias) ? result + m[bias] : result;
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
      fuse_mean(),
      fuse_softmax(),
      fuse_norm("fuse-layer-norm", true),
      fuse_norm("fuse-rms-norm", false),
  };
}

}  // namespace infer
