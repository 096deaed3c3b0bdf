// A convolution with a window of one pixel mixes channels, and resizing or pooling mixes pixels.
// Both are linear, so they commute, and the convolution is best done where pixels are fewer.

#include "ops/concat.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/pool.h"
#include "ops/resize.h"
#include "ops/views.h"
#include "optim/rules.h"

namespace infer {
namespace {

using namespace patterns;  // NOLINT(google-build-using-namespace)

/// With few channels, a convolution costs no more than the resampling does.
Pattern mixing(const Pattern& x, const Pattern& filters) {
  const auto mixes_many_channels = [](Value value) {
    constexpr int64_t kFewestChannels = 16;
    const auto& [window, groups] = *value.produced_by<Conv>();
    return value.dtype() == DType::F32 && groups == 1 && !window.channels_last &&
           std::ranges::all_of(window.axes, &WindowAxis::is_point) && !value.fact().is_empty() &&
           value.operand(1).size(1).hint() >= kFewestChannels;
  };
  return Pattern({.type = &Conv::kName, .test = mixes_many_channels, .operands = {x, filters}});
}

bool is_enlarged(Value value) {
  const auto* resize = value.produced_by<Resize>();
  return resize && resize->axis > 1 && resize->mapping != Resize::Mapping::TfCropAndResize &&
         2 * resize->length.hint() >= 3 * value.operand(0).size(resize->axis).hint();
}

Rule mix_before_enlarging() {
  const Pattern enlarged({.test = is_enlarged});
  const Pattern filters;
  return {"mix-before-enlarging", mixing(enlarged, filters), [=](Match& m) {
            const Node& resize = m.found(enlarged).node();
            return m.replace(
                wire(resize.op, {wire(m.root().op, {m.tap(resize.inputs[0]), m[filters]})}));
          }};
}

/// The convolution of joined channels is a sum, in which each enlarged part gets a term of its own.
Rule mix_parts_apart() {
  const Pattern joined = op<Concat>();
  const Pattern filters;
  return {
      "mix-parts-apart", mixing(joined, filters), [=](Match& m) {
        const Node& join = m.found(joined).node();
        const Dim outputs = m.found(filters).size(0);
        // A part of few channels would save less than its term costs to enlarge and to add.
        const auto stands_apart = [&](Value part) {
          return is_enlarged(part) && part.size(1).hint() >= std::min<int64_t>(outputs.hint(), 64);
        };
        if (join.op.as<Concat>()->axis != 1 || !m.found(filters).constant() ||
            std::ranges::none_of(join.inputs, stands_apart)) {
          return false;
        }
        Value sum;
        Dim first_channel = 0;
        for (auto part = join.inputs.begin(); part != join.inputs.end();) {
          const auto end =
              stands_apart(*part) ? part + 1 : std::find_if(part, join.inputs.end(), stands_apart);
          const Value x = concat(m.tap(Inputs(std::exchange(part, end), end)), 1);
          const Value term = wire(m.root().op, {x, slice(m[filters], 1, first_channel, x.size(1))});
          sum = sum ? sum + term : term;
          first_channel = first_channel + x.size(1);
        }
        return m.replace(sum);
      }};
}

Rule pool_before_mixing() {
  const Pattern x;
  const Pattern filters;
  const Pattern mixed = mixing(x, filters);
  const Pattern bias({.test = [](Value value) {
    return value.constant() && product(value.shape()) == value.size(1);
  }});
  return fusion("pool-before-mixing", op<Pool>({either({mixed, mixed + bias})}), [=](Match& m) {
    const Pool& pool = *m.root().op.as<Pool>();
    const auto shrinks = [](const WindowAxis& axis) {
      return axis.stride > 1 && axis.pad_before == 0 && axis.pad_after == 0;
    };
    if (pool.kind != Pool::Kind::Sum || !std::ranges::all_of(pool.window.axes, shrinks)) {
      return Value();
    }
    const Value sums = wire(m.found(mixed).node().op, {wire(pool, {m[x]}), m[filters]});
    return m.found(bias) ? sums + m[bias] * double(volume(pool.window.sizes())) : sums;
  });
}

}  // namespace

Rules resampling_reorderings() {
  return {mix_before_enlarging(), mix_parts_apart(), pool_before_mixing()};
}

}  // namespace infer
