#pragma once

#include <random>

#include "ops/elementwise.h"
#include "ops/iota.h"
#include "ops/reduce.h"
#include "ops/views.h"
#include "support/graphs.h"

namespace infer::test {

/// The dice and the raw materials of a random graph.
class Grower {
 public:
  Grower(unsigned seed, Inputs inputs)
      : random_(seed),
        values_{inputs[0], inputs[1]},
        override_(inputs.size() > 2 ? reshape(inputs[2], {}) : scalar_like(inputs[0], 1)) {}

  int below(size_t bound) { return static_cast<int>(random_() % bound); }
  bool chance(int percent) { return below(100) < percent; }
  template <class Range>
  typename Range::value_type pick(const Range& options) {
    return options[below(options.size())];
  }
  Value any_value() { return pick(values_); }
  int axis_of(Value x) { return chance(40) ? x.rank() - 1 : below(x.rank()); }

  /// Now and then lets later nodes read an inner value of a pattern.
  Value leak(Value x) { return chance(8) ? values_.emplace_back(x) : x; }

  /// The number, or something near it: another, one that the caller may override, or one that
  /// changes the shape.
  Value number(Value like, double exact) {
    const Value value = scalar_like(like, chance(6) ? exact * 1.25 + 0.25 : exact);
    if (chance(5)) return value * override_;
    if (chance(90)) return value;
    Dims shape = like.shape();
    if (chance(30) && like.rank() < 4) shape.insert(shape.begin(), 2);
    if (like.rank() > 0 && like.rank() == subject_.rank() &&
        ask_equal({shape[0], subject_.size(0)}, {1, 1}) && std::ssize(shape) == like.rank()) {
      shape[0] = 2;
    }
    return broadcast_to(value, shape);
  }

  Value parameter(Value like, const Dims& shape) {
    Shape sizes;
    for (const Dim size : shape) sizes.push_back(ask_value(size));
    const Value values = chance(8) ? constant(like, Tensor::zeros(DType::F32, sizes)) + below(2)
                                   : weight(like, sizes, below(3));
    return chance(15) ? cast(cast(values, DType::F16), DType::F32) : values;
  }

  static bool fits(Value x, const Dims& shape) {
    return std::ranges::equal(x.shape(), shape, [](Dim from, Dim to) {
      return ask_equal(from, 1) || ask_equal(from, to);
    });
  }

  /// A value that broadcasts to this shape: an earlier one if possible.
  Value partner(const Dims& shape) {
    for (int attempt = 0; attempt < 3; ++attempt) {
      const Value other = with_rank(any_value(), static_cast<int>(shape.size()));
      if (fits(other, shape)) return other;
    }
    Dims own = shape;
    for (Dim& size : own) size = chance(70) ? 1 : size;
    return chance(50) ? parameter(values_[0], own) : ramp(own);
  }

  /// Numbers that depend on sizes alone.
  Value ramp(const Dims& shape) {
    const Value counting = iota(values_[0].graph(), infer::product(shape));
    return reshape(apply(Fn::Sin, {cast(counting, DType::F32)}), shape);
  }

  Value of_shape(const Dims& shape) {
    const Value some = partner(shape);
    return chance(30) ? broadcast_to(some, shape) : some + ramp(shape);
  }

  /// The numbers 0 to 6, which depend on data but on no rounding, and so may be rounded or
  /// compared.
  Value whole_numbers(const Dims& shape) {
    const Value negative = cast(apply(Fn::Less, merge_axes_from(values_[0], 0), 0), DType::I64);
    const Value counting = iota(negative.graph(), infer::product(shape)) * 5;
    const Value shifted = counting + reduce(Reduction::Sum, negative, {0}) + below(7);
    return reshape(cast(apply(Fn::Mod, shifted, 7), DType::F32), shape);
  }

 protected:
  std::mt19937 random_;
  Values values_;
  Value override_;  // An input whose default is 1.
  Value subject_;   // Of the move being made.
};

/// A move of one of the kinds in `further_moves.cc`.
Value further_move(Grower& grower, Value x, bool may_be_impure);
/// Something that stands between an attention's product and its softmax, or nearly might.
Value disturb_scores(Grower& grower, Value scores);

}  // namespace infer::test
