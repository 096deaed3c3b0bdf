#include "optim/random_graph.h"

#include <cmath>
#include <numbers>

#include "core/measure.h"
#include "ops/concat.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/layer_norm.h"
#include "ops/matmul.h"
#include "ops/pad.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/softmax.h"
#include "ops/views.h"
#include "optim/grower.h"

namespace infer::test {
namespace {

class Moves : Grower {
 public:
  using Grower::Grower;

  Values grow(bool is_impure) {
    using G = Moves;
    constexpr std::array kMoves{&G::arithmetic,    &G::arithmetic, &G::arithmetic, &G::activation,
                                &G::normalization, &G::attention,  &G::product,    &G::window,
                                &G::window,        &G::transposed, &G::transposed, &G::view,
                                &G::reduction,     &G::lookup,     &G::rotation,   &G::bottleneck};
    for (int moves = 2 + below(12); moves > 0; --moves) {
      const Value x = subject_ = chance(70) ? values_.back() : any_value();
      const bool is_large = ask_less(4000, infer::product(x.shape()));
      values_.push_back(x.rank() == 0 ? arithmetic(x)
                        : is_large    ? reduction(x)
                        : chance(35)  ? further_move(*this, x, is_impure)
                                      : (this->*pick(kMoves))(x));
    }
    return {values_.back(), chance(50) ? any_value() : values_[0],
            chance(30) ? any_value() : values_[0]};
  }

 private:
  Value arithmetic(Value x) {
    switch (below(8)) {
      case 0: return apply(pick(std::array{Fn::Tanh, Fn::Neg, Fn::Abs, Fn::HardSwish}), {x});
      case 1:
        return apply(pick(std::array{Fn::Add, Fn::Sub, Fn::Mul, Fn::Max, Fn::Min}),
                     {x, number(x, below(2))});
      case 2: return apply(Fn::Pow, apply(Fn::Tanh, {x}), below(5));
      case 3: return where(apply(Fn::Less, ramp(x.shape()), 0.25), x, partner(x.shape()));
      case 4: return cast(cast(x, DType::F64) * 0.5, DType::F32);
      default: break;
    }
    const Fn fn = pick(std::array{Fn::Add, Fn::Add, Fn::Mul, Fn::Sub, Fn::Max, Fn::Prelu});
    const Value other = partner(x.shape());
    return chance(50) ? apply(fn, {x, other}) : apply(fn, {other, x});
  }

  Value times(Value x, double factor) {
    return chance(50) ? x * number(x, factor) : x / number(x, 1 / factor);
  }
  Value plus(Value x, double term) { return leak(x + number(x, term)); }

  Value scaled_product(Value a, Value b, double factor) {
    if (chance(50)) std::swap(a, b);
    return chance(50) ? times(leak(a * b), factor) : times(a, factor) * b;
  }

  Value activation(Value x) {
    const Value inner = chance(10) ? partner(x.shape()) : x;
    switch (below(5)) {
      case 0: return x * leak(apply(Fn::Sigmoid, {inner}));
      case 1: return x * clamp(plus(times(inner, 1.0 / 6), 0.5), 0, 1);
      case 2: return scaled_product(x, clamp(plus(inner, 3), 0, chance(90) ? 6 : 3.5), 1.0 / 6);
      case 3:
        return scaled_product(x, plus(apply(Fn::Erf, {times(inner, 1 / std::numbers::sqrt2)}), 1),
                              0.5);
      default: break;
    }
    const Value cubic = x + times(apply(Fn::Pow, inner, chance(90) ? 3 : 2), 0.044715);
    return scaled_product(x, plus(apply(Fn::Tanh, {times(cubic, 0.7978845608)}), 1), 0.5);
  }

  std::vector<int> axes_of(Value x) {
    std::vector<int> axes{axis_of(x)};
    while (chance(30)) axes.push_back(below(x.rank()));
    return axes;
  }

  /// A reduction that is to broadcast against `x` again. Without its axes it may still do so, along
  /// the wrong ones.
  Value statistic(Reduction kind, Value x, const std::vector<int>& axes) {
    const Value kept = leak(reduce(kind, x, chance(90) ? axes : axes_of(x)));
    if (chance(85)) return kept;
    Dims squeezed = kept.shape();
    erase_if(squeezed, [](Dim size) { return size == 1; });
    const Value dropped = with_rank(reshape(kept, squeezed), x.rank());
    return fits(dropped, x.shape()) ? dropped : reshape(dropped, kept.shape());
  }

  Value spelled_softmax(Value x) {
    const std::vector<int> axes = axes_of(x);
    Value greatest = statistic(Reduction::Max, x, axes);
    if (chance(30)) greatest = apply(Fn::Max, greatest, chance(80) ? -INFINITY : -1);
    const Value powers = leak(exp(x - greatest));
    return powers / statistic(Reduction::Sum, powers, axes);
  }

  Value normalization(Value x) {
    if (chance(15)) return wire(Softmax{axis_of(x)}, {x});
    if (chance(15)) return wire(LayerNorm{axis_of(x), 0.1, chance(50)}, {x});
    if (chance(15)) return x.fact().is_empty() ? x : spelled_softmax(apply(Fn::Tanh, {x}));
    const std::vector<int> axes = axes_of(x);
    const auto mean = [&](Value y) {
      if (chance(75) || y.fact().is_empty()) return statistic(Reduction::Mean, y, axes);
      const Value sum = statistic(Reduction::Sum, y, axes);
      const int64_t terms =
          ask_value(infer::product(y.shape())) / ask_value(infer::product(sum.shape()));
      return times(sum, 1.0 / static_cast<double>(terms));
    };
    if (chance(15)) x = apply(Fn::Tanh, {x});
    const Value middle = chance(60) ? mean(x) : Value();
    const Value centered = middle ? leak(x - middle) : x;
    const bool is_bounded = function_behind(x) == Fn::Tanh;
    const Value variance = middle && is_bounded ? apply(Fn::Max, mean(x * x) - middle * middle, 0)
                                                : mean(apply(Fn::Pow, centered, 2));
    const Value padded = plus(variance, 0.1);
    const Value top = chance(90) ? centered : x;
    if (chance(40)) return top / sqrt(padded);
    const Value inverse =
        chance(70) ? number(padded, 1) / sqrt(padded) : apply(Fn::Pow, padded, -0.5);
    if (chance(50)) return top * inverse;
    const Value scale = inverse * partner(x.shape());
    return middle && is_bounded ? x * scale + (partner(x.shape()) - middle * scale) : top * scale;
  }

  Value attention(Value x) {
    // A softmax turns the rounding of a large score into a large error, so scores are kept small.
    const auto bounded = [](Value operand) { return clamp(operand, -2, 2); };
    Value queries = bounded(with_rank(x, 2));
    Dims shape = queries.shape();
    if (chance(30)) shape[shape.size() - 2] = 1 + below(20);
    if (chance(20)) shape[below(shape.size() - 1)] = 1;
    Value keys = bounded(of_shape(shape));
    Value values = chance(30) ? keys : of_shape(shape);
    if (x.rank() == 4 && ask_equal(shape[1], x.size(1)) && chance(40)) {
      queries = concat({queries, -queries}, 1);
      keys = (chance(80) ? repeat_along : tile_axis)(keys, 1, 2);
      values = (chance(80) ? repeat_along : tile_axis)(values, 1, 2);
    }
    if (chance(30)) queries = times(queries, 0.5);
    Value scores = leak(matmul(queries, transpose_matrices(keys)));
    if (chance(60)) scores = times(scores, chance(90) ? 0.125 : -0.25);
    if (chance(60)) scores = chance(80) ? scores + partner(scores.shape()) : plus(scores, 2);
    while (chance(25)) scores = disturb_scores(*this, scores);
    if (chance(8)) scores = cast(scores, DType::F64);
    Value weights = leak(cast(
        wire(Softmax{chance(85) ? scores.rank() - 1 : axis_of(scores)}, {scores}), DType::F32));
    if (chance(30)) weights = where(apply(Fn::IsNaN, {weights}), number(weights, 0), weights);
    // A constant may have enlarged the weights.
    return ask_equal(weights.size(-1), values.size(-2)) && broadcast_together(weights, values)
               ? matmul(weights, values)
               : weights;
  }

  static bool broadcast_together(Value a, Value b) {
    for (int axis = -3; axis >= -std::min(a.rank(), b.rank()); --axis) {
      if (!ask_equal(b.size(axis), 1) && !ask_equal(a.size(axis), b.size(axis))) return false;
    }
    return true;
  }

  Value product(Value x) {
    const Dims shape{x.size(-1), 1 + below(20)};
    if (chance(30)) return matmul(x, of_shape(shape)) * 0.25;
    return chance(50) ? matmul(x, parameter(x, shape))
                      : matmul(x, transpose_matrices(parameter(x, {shape[1], shape[0]})));
  }

  Value window(Value x) {
    x = with_rank(x, 3 + below(2));
    if (x.rank() > 5 || x.fact().is_empty()) return x;
    Window window;
    for (int axis = 2; axis < x.rank(); ++axis) {
      const int size = 1 + below(3);
      const int dilation = chance(85) || !ask_less(2, x.size(axis)) ? 1 : 2;
      const int before = below(size);
      window.axes.push_back(
          {size, chance(70) ? 1 : 2, dilation, before, (size - 1) * dilation - before});
    }
    if (chance(20)) {
      x = pad_axis(x, axis_of(x), below(3), below(2), scalar_like(x, chance(80) ? 0 : 1));
    }
    if (chance(25)) return wire(Pool{window, chance(50) ? Pool::Kind::Sum : Pool::Kind::Max}, {x});
    const int64_t channels = ask_value(x.size(1));
    const int64_t groups = chance(30) ? channels : 1;
    const auto filters = [&](Dim first, Dim second) {
      Dims shape = to_dims(window.sizes());
      shape.insert(shape.begin(), {first, second});
      return parameter(x, shape) * 0.25;
    };
    if (chance(15)) {
      for (WindowAxis& axis : window.axes) axis.pad_after = 0;
      const ConvTranspose op{window, groups, Dims(window.axes.size(), below(2))};
      return wire(op, {x, filters(channels, 1 + below(2))});
    }
    return wire(Conv{window, groups},
                {x, filters(groups * (1 + below(groups > 1 ? 2 : 9)), channels / groups)});
  }

  /// A pointwise convolution that feeds a window.
  Value bottleneck(Value x) {
    x = with_rank(x, 4);
    if (x.rank() > 4 || x.fact().is_empty()) return x;
    const Value y =
        leak(wire(Conv{{{{1}, {1}}}}, {x, parameter(x, {2 + below(20), x.size(1), 1, 1})}));
    return window(chance(50) ? arithmetic(y) : y);
  }

  /// A rotary position embedding.
  Value rotation(Value x) {
    x = concat({x, of_shape(x.shape())}, -1);
    const int axis = chance(90) ? x.rank() - 1 : below(x.rank());
    const Dim size = x.size(axis);
    const Dim half = floor_div(size, chance(90) ? 2 : 3);
    const Value first = slice(x, axis, 0, half);
    const Value second = slice(x, axis, half, size - half);
    const Value rotated =
        leak(concat(chance(90) ? Values{-second, first} : Values{-first, second}, axis));
    return x * partner(x.shape()) + rotated * partner(x.shape());
  }

  Value transposed(Value x) { return move_axis(x, below(x.rank()), below(x.rank())); }

  Value view(Value x) {
    const int axis = below(x.rank());
    const Dim size = x.size(axis);
    switch (below(6)) {
      case 0: return merge_axes_from(x, axis);
      case 1: return slice(x, axis, size - 1, size, -1);
      case 2: return slice(x, axis, 0, ceil_div(size, 2), 1 + below(2));
      case 3: return (chance(50) ? repeat_along : tile_axis)(x, axis, 2);
      case 4: return concat({x, of_shape(x.shape())}, axis);
      default: return x.rank() < 5 ? move_axis(with_rank(x, x.rank() + 1), 0, axis) : x;
    }
  }

  Value reduction(Value x) {
    using enum Reduction;
    return reduce(x.fact().is_empty() ? Sum : pick(std::array{Mean, Max, Min}), x, axes_of(x));
  }

  Value lookup(Value x) {
    const int axis = below(x.rank());
    if (x.fact().is_empty()) return x;
    if (chance(30)) return gather(x, constant(x, Tensor::copy({-1, 0, -1}, {3})), axis);
    if (chance(50)) {
      return wire(
          Resize{.axis = axis, .length = x.size(axis) + 2, .method = Resize::Method::Linear}, {x});
    }
    // A length that depends on data, though not on any rounding.
    const Value positive = cast(apply(Fn::Less, -merge_axes_from(values_[0], 0), 0), DType::I64);
    const Dim count = measure(apply(Fn::Mod, reduce(Reduction::Sum, positive, {0}), 4))[0];
    return slice(x, axis, 0, ask_min(count + 1, x.size(axis)));
  }
};

}  // namespace

Values random_graph(unsigned seed, Inputs inputs) {
  return Moves(seed, inputs).grow(is_impure_graph(seed));
}

}  // namespace infer::test
