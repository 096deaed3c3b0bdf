#include <cmath>

#include "ops/elementwise.h"
#include "ops/quantize.h"
#include "ops/views.h"
#include "optim/rules.h"

namespace infer {
namespace {

using namespace patterns;  // NOLINT(google-build-using-namespace)

/// A constant that is one whole number everywhere, and small enough for float32 to add exactly.
Pattern small_whole_number() {
  return Pattern({.test = [](Value value) {
    const double number = value.uniform().value_or(NAN);
    return std::abs(number) <= 1 << 20 && number == std::floor(number);
  }});
}

/// Whole numbers between two bounds, moved by some more: what is left of quantizing and
/// dequantizing.
struct Levels {
  /// The number that a part matched, or zero.
  static double number(const Match& m, const Pattern& part) {
    return m.found(part) ? m.found(part).uniform().value() : 0;
  }

  Pattern rounded = call(Fn::Round, {Pattern()});
  Pattern low = small_whole_number();
  Pattern high = small_whole_number();
  Pattern shift = small_whole_number();
  Pattern bounded = call(Fn::Min, {call(Fn::Max, {rounded, low}), high});
};

/// Adds the zero after clamping, where dequantizing takes it off again.
Rule shift_levels_last() {
  const Levels x;
  return fusion("shift-levels-last",
                call(Fn::Min, {call(Fn::Max, {x.rounded + x.shift, x.low}), x.high}),
                [=](Match& m) {
                  const double shift = Levels::number(m, x.shift);
                  if (m.found(x.rounded).dtype() != DType::F32) return Value();
                  return clamp(m[x.rounded], Levels::number(m, x.low) - shift,
                               Levels::number(m, x.high) - shift) +
                         shift;
                });
}

Rule merge_shifts(Fn fn) {
  const Levels x;
  const Pattern more = small_whole_number();
  return {"merge-shifts", call(fn, {x.bounded + x.shift, more}), [=](Match& m) {
            const double shift =
                Levels::number(m, x.shift) + Levels::number(m, more) * (fn == Fn::Add ? 1 : -1);
            return m.found(x.bounded).dtype() == DType::F32 &&
                   m.replace(broadcast_to(m[x.bounded] + shift, m.root().outputs[0].shape));
          }};
}

/// Levels that are cast to their type only to be cast back may as well stay floats. Quantizing and
/// dequantizing then make one chain, which fits in an epilogue. If something else needs the
/// narrow levels, they are the smaller thing to store.
Rule keep_levels_wide() {
  const Levels x;
  const Pattern levels = either({x.bounded, x.bounded + x.shift});
  const Pattern narrow = call(Fn::Cast, {levels});
  return {"keep-levels-wide", call(Fn::Cast, {narrow}), [=](Match& m) {
            const DType dtype = m.found(narrow).dtype();
            const auto bounds = bounds_of(dtype);
            const auto fits = [&](const Pattern& bound) {
              const double level = Levels::number(m, bound) + Levels::number(m, x.shift);
              return bounds->low <= level && level <= bounds->high;
            };
            const auto is_cast = [](const Use& use) {
              return function_behind(use.node->output()) == Fn::Cast;
            };
            return bounds && is_integer(dtype) && fits(x.low) && fits(x.high) &&
                   std::ranges::all_of(m.found(narrow).node().uses[0], is_cast) &&
                   m.replace(cast(m[levels], m.root().outputs[0].dtype));
          }};
}

/// Quantizing a computed value multiplies by the scale's inverse, which joins any constant factor.
/// What the caller gave is still divided, so that a tie is rounded as the file says.
Rule invert_scale() {
  const Pattern x;
  const Pattern scale = any_number();
  const Pattern factor({.test = [](Value value) { return value.constant().has_value(); }});
  const Pattern bias({.test = [](Value value) { return value.constant().has_value(); }});
  const Pattern real = either({x * factor + bias, x * factor, x});
  return {"invert-scale", call(Fn::Round, {real / scale}), [=](Match& m) {
            const Value given = m.found(real);
            const auto inverse = static_cast<float>(1 / m.found(scale).uniform().value());
            if (given.dtype() != DType::F32 || !std::isnormal(inverse) ||
                given.node().op.flops(given.node().inputs, given.node().outputs) == 0) {
              return false;
            }
            Value scaled = m[real] * inverse;
            if (m.found(factor) && given.use_count() == 1) {
              scaled = m[x] * (m[factor] * inverse);
              if (m.found(bias)) scaled = scaled + m[bias] * inverse;
            }
            return m.replace(broadcast_to(apply(Fn::Round, {scaled}), m.root().outputs[0].shape));
          }};
}

}  // namespace

Rules level_simplifications() {
  return {invert_scale(), shift_levels_last(), keep_levels_wide(), merge_shifts(Fn::Add),
          merge_shifts(Fn::Sub)};
}

}  // namespace infer
