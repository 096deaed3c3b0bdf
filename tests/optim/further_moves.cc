#include <cmath>

#include "ops/block_matmul.h"
#include "ops/concat.h"
#include "ops/conv.h"
#include "ops/cumulate.h"
#include "ops/gather.h"
#include "ops/layer_norm.h"
#include "ops/loop.h"
#include "ops/matmul.h"
#include "ops/non_zero.h"
#include "ops/pad.h"
#include "ops/quantize.h"
#include "ops/random.h"
#include "ops/scatter.h"
#include "ops/softmax.h"
#include "optim/grower.h"

namespace infer::test {
namespace {

Value squashed(Value x) { return apply(Fn::Tanh, {x}); }

/// Adds, removes, merges or splits an axis.
Value regrouped(Grower& g, Value x) {
  Dims shape = x.shape();
  const int axis = g.below(shape.size());
  const int kind = g.below(3);
  if (kind == 0 && axis + 1 < x.rank()) {
    shape[axis] = shape[axis] * shape[axis + 1];
    shape.erase(shape.begin() + axis + 1);
  } else if (x.rank() < 5) {
    const int wanted = kind == 1 ? 1 : 2 + g.below(2);
    const int factor = ask_equal(floor_div(shape[axis], wanted) * wanted, shape[axis]) ? wanted : 1;
    shape[axis] = floor_div(shape[axis], factor);
    shape.insert(shape.begin() + axis + g.below(2), factor);
  }
  return reshape(x, shape);
}

/// Work that keeps the shape, and treats axes in one of the ways that there are.
Value worked(Grower& g, Value x) {
  const int axis = g.below(x.rank());
  if (x.fact().is_empty()) return x;
  const auto indices = [&](const Dims& shape) {
    const Value length = x.graph().add_dims({x.size(axis)}, {});
    return apply(Fn::Mod, {cast(g.whole_numbers(shape), DType::I64), length});
  };
  switch (g.below(9)) {
    case 0: return x - reduce(Reduction::Max, x, {axis, g.below(x.rank())});
    case 1: return wire(Softmax{axis}, {x});
    case 2: return cumulate(Reduction::Max, x, axis);
    case 3: return matmul(x, g.parameter(x, {x.size(-1), x.size(-1)})) * 0.25;
    case 4:
      return slice(pad_axis(x, axis, 1, 0, scalar_like(x, g.below(2))), axis, 0, x.size(axis));
    case 5: return gather_elements(x, indices(x.shape()), axis);
    case 6: {
      Dims fewer = x.shape();
      fewer[g.below(fewer.size())] = 1;
      return scatter(x, indices(fewer), g.of_shape(fewer), axis, Reduction::Max);
    }
    default: return squashed(x) + g.partner(x.shape());
  }
}

/// Work between some views and, most often, their inverses.
Value between_views(Grower& g, Value x, int depth) {
  if (depth == 0) return g.chance(80) ? worked(g, worked(g, x)) : x;
  if (g.chance(50)) {
    const Value inner = between_views(g, g.leak(regrouped(g, x)), depth - 1);
    return reshape(g.chance(20) ? move_axis(inner, 0, -1) : inner, x.shape());
  }
  const int from = g.below(x.rank());
  const int to = g.below(x.rank());
  return move_axis(between_views(g, g.leak(move_axis(x, from, to)), depth - 1), to, from);
}

Value rearranged(Grower& g, Value x) { return between_views(g, x, 1 + g.below(3)); }

/// Keeps a little of some work.
Value cut(Grower& g, Value x) {
  x = g.leak(worked(g, g.chance(40) ? rearranged(g, x) : x));
  if (g.chance(30)) x = regrouped(g, x);
  const int axis = g.below(x.rank());
  const Dim size = x.size(axis);
  if (x.fact().is_empty()) return x;
  if (g.chance(30)) {
    const Tensor indices = Tensor::copy({-1, 0}, g.chance(50) ? Shape{2} : Shape{1, 2});
    return gather(x, constant(x, indices), axis);
  }
  if (g.chance(30)) x = reverse(x, axis);
  return g.chance(50) ? slice(x, axis, size - 1, 1) : slice(x, axis, 0, ceil_div(size, 3), 3);
}

/// Work on one operand, after a copy that enlarges it.
Value after_copy(Grower& g, Value x) {
  const int axis = g.below(x.rank());
  const auto projected = [&] { return matmul(x, g.parameter(x, {x.size(-1), 3})); };
  const Value copy = g.chance(40)   ? pad_axis(x, axis, 1, 2, scalar_like(x, g.below(3)))
                     : g.chance(50) ? concat({x, x}, axis)
                                    : concat({projected(), -projected()}, axis);
  return g.chance(70) ? apply(Fn::Cos, {squashed(g.leak(copy))}) : g.number(copy, 2) - copy;
}

/// A chain of casts, any of which may round, wrap or saturate.
Value cast_about(Grower& g, Value x) {
  using enum DType;
  constexpr std::array kTypes{Bool, I8, U8, I16, U16, I32, I64, BF16, F16, F32, F64};
  Value y = g.whole_numbers(x.shape()) * 100.75 - 300;
  for (int casts = 2 + g.below(3); casts > 0; --casts) y = cast(y, g.pick(kTypes));
  return x + apply(Fn::Sin, {clamp(cast(y, F32), -400, 400)});
}

Value dequantized(Grower& g, Value levels, int scaled_axis) {
  const DType dtype = g.chance(50) ? DType::U8 : DType::I8;
  const Value scale = g.chance(40) ? along_axis(g.parameter(levels, {levels.size(scaled_axis)}),
                                                scaled_axis, levels.rank())
                                   : scalar_like(levels, g.chance(70) ? 0.125 : -0.25);
  return dequantize({cast(levels, dtype), scale, cast(scalar_like(levels, g.below(4)), dtype)});
}

Value byte_weights(Grower& g, Value like, const Dims& shape, int scaled_axis) {
  return dequantized(g, apply(Fn::Round, {g.parameter(like, shape) * 3 + 4}), scaled_axis);
}

/// Quantizing and dequantizing, with scales of either sign, along the right axis or the wrong one.
Value quantized(Grower& g, Value x) {
  if (x.fact().is_empty()) return x;
  Value real = g.whole_numbers(x.shape());
  if (g.chance(50)) {
    const Value scale = scalar_like(x, g.chance(50) ? 0.03125 : -0.03125);
    const Value zero = cast(scalar_like(x, g.below(100)), g.chance(50) ? DType::U8 : DType::I8);
    real = dequantize({quantize(real * 1.25 - 2.0078125, scale, zero), scale, zero});
  } else {
    real = dequantized(g, real, g.below(x.rank()));
  }
  if (g.chance(30)) real = regrouped(g, real);
  if (g.chance(15)) real = apply(Fn::Max, real, 0);
  if (real.rank() != 3 || g.chance(50)) {
    return squashed(matmul(real, byte_weights(g, x, {real.size(-1), 5}, g.chance(80) ? 1 : 0)));
  }
  const int64_t groups = g.chance(30) ? ask_value(real.size(1)) : 1;
  const Value filters =
      byte_weights(g, x, {2 * groups, floor_div(real.size(1), groups), 2}, g.chance(80) ? 0 : 1);
  return squashed(wire(Conv{{{{.size = 2, .pad_before = 1}}}, groups}, {real, filters}));
}

/// `y[mask] = f(x[mask])`.
Value assigned_through_mask(Grower& g, Value x) {
  const Value rows = flatten(x, 1 + g.below(x.rank()));
  if (rows.fact().is_empty()) return x;
  const auto positions = [&](Value mask) {
    return flat_index(move_axis(non_zero(mask), 0, 1), mask.shape());
  };
  const Value mask = apply(Fn::Less, g.whole_numbers({rows.size(0)}), 1 + g.below(8));
  const Value read = positions(g.chance(85) ? mask : reverse(mask, 0));
  Value picked = squashed(gather(rows, read, 0)) * 2;
  while (g.chance(50)) picked = worked(g, g.leak(picked));
  if (g.chance(30)) {
    // These indices are out of range in the rows that the mask leaves.
    const Value indices = cast(apply(Fn::Not, {mask}), DType::I64) * 5000;
    const Value own =
        reshape(gather(indices, positions(mask), 0), {product(positions(mask).shape()), 1});
    if (ask_equal(own.size(0), picked.size(0))) picked = picked + gather_elements(picked, own, 1);
  }
  const Value written = positions(mask);
  if (!ask_equal(written.shape(), read.shape())) return x;
  const auto reduction = g.chance(85) ? std::nullopt : std::optional(Reduction::Sum);
  return reshape(scatter_slices(-rows, written, picked, 0, reduction), x.shape());
}

/// `x[..., k] = y`, or an assignment to other positions that step evenly.
Value assigned_to_column(Grower& g, Value x) {
  const Value matrix = flatten(x, x.rank() - 1);
  if (matrix.fact().is_empty()) return x;
  const Dim count = g.chance(85) ? matrix.size(0) : ceil_div(matrix.size(0), 2);
  Value rows = reshape(iota(x.graph(), count), {count, 1});
  if (g.chance(15)) rows = reverse(rows, 0);
  const Value column = broadcast_to(scalar_like(rows, g.below(2) - 1), rows.shape());
  const Value positions = flat_index(concat({rows, column}, 1), matrix.shape());
  const auto reduction = g.chance(85) ? std::nullopt : std::optional(Reduction::Sum);
  return reshape(
      scatter_slices(flatten(matrix, 2), positions, g.of_shape({count, 1}), 0, reduction),
      x.shape());
}

/// A convolution, and a normalization of its groups of planes or of other runs of its elements.
Value group_normalized(Grower& g, Value x) {
  x = x.rank() < 3 ? with_rank(x, 3) : merge_axes_from(x, 2);
  if (x.fact().is_empty()) return x;
  const Value y = wire(Conv{{{{}}}}, {squashed(x), g.parameter(x, {12, x.size(1), 1})});
  const int groups = g.pick(std::array{1, 2, 3, 4, 12});
  const Dim length = y.size(2) * (12 / groups);
  const Dims shape =
      g.chance(80) ? Dims{y.size(0), groups, length} : Dims{y.size(0), length, groups};
  const Value rows =
      wire(LayerNorm{g.chance(85) ? 2 : 1, 0.1, g.chance(80)}, {g.leak(reshape(y, shape))});
  return reshape(rows, y.shape()) * g.partner(y.shape());
}

/// Several heads, with projections of one input, and perhaps with the heads among the batch.
Value self_attention(Grower& g, Value x) {
  x = squashed(x.rank() < 3 ? with_rank(x, 3) : merge_axes_from(x, 2));
  if (x.fact().is_empty()) return x;
  const int kind = g.below(4);
  if (kind == 0) x = matmul(x, g.parameter(x, {x.size(2), 32})) * 0.25;
  if (kind == 1) x = dequantized(g, g.whole_numbers(x.shape()), 0);
  const bool has_biases = g.chance(50);
  const bool merges_heads = g.chance(40);
  const auto heads = [&](unsigned seed) {
    const int64_t depth = ask_value(x.size(2));
    const auto floats = [&](const Shape& shape) { return weight(x, shape, seed); };
    Value y = kind == 0   ? wire(BlockMatMul{4}, {x, cast(floats({6, 2, 8}) * 127 + 128, DType::U8),
                                                  floats({6, 2}) / 32})
              : kind == 1 ? matmul(x, byte_weights(g, x, {depth, 6}, 1))
              : kind == 2 ? matmul(x, transpose_matrices(floats({6, depth})))
                          : matmul(x, floats({depth, 6}));
    if (has_biases != g.chance(10)) y = y + g.partner({1, 1, 6});
    y = move_axis(reshape(g.leak(y), {x.size(0), x.size(1), 2, 3}), 1, 2);
    return merges_heads ? reshape(y, {x.size(0) * 2, x.size(1), 3}) : y;
  };
  const Value queries = heads(1);
  const Value products = matmul(queries, transpose_matrices(heads(2))) / ask_value(x.size(2));
  Value scores = reshape(products, {x.size(0), 2, x.size(1), x.size(1)});
  while (g.chance(50)) scores = disturb_scores(g, scores);
  if (g.chance(50)) scores = reshape(scores, products.shape());
  const Value weights = reshape(wire(Softmax{scores.rank() - 1}, {scores}), products.shape());
  const Value mixed = reshape(matmul(weights, heads(3)), {x.size(0), 2, x.size(1), 3});
  return merge_axes_from(move_axis(mixed, 1, 2), 2);
}

/// Two draws that must stay two, or one that must stay one.
Value noisy(Grower& g, Value x) {
  const auto draw = [&] {
    const Value key = x.graph().wire(RandomKey{static_cast<unsigned>(g.below(2)), false}, {})[0];
    return random_uniform(key, DType::F32, x.shape());
  };
  const Value first = draw();
  return x + first - draw() * 0.5;
}

/// A loop that captures some value, perhaps from the middle of a pattern.
Value looped(Grower& g, Value x) {
  const Value captured = with_rank(g.any_value(), 1);
  const int moved = g.below(x.rank());
  const bool mixes = g.chance(50) && !x.fact().is_empty();
  const auto body = [=](const Turn& turn) {
    Value state = turn.carried[0];
    if (mixes) {
      // A product with a weight wants the carried value in another order.
      const int64_t width = ask_value(state.size(moved));
      state = move_axis(matmul(move_axis(state, moved, -1), weight(state, {width, width}) / width),
                        -1, moved);
    }
    const Value all = merge_axes_from(squashed(turn.invariants[0]), 0);
    const Value mean = reduce(Reduction::Sum, all, {0}) / 100;
    return Values{squashed(state) + reshape(mean, {})};
  };
  return loop({.trips = x.graph().add_dims({g.below(3)}, {}),
               .carried = {x},
               .invariants = {captured},
               .body = body})[0];
}

}  // namespace

Value further_move(Grower& grower, Value x, bool may_be_impure) {
  constexpr std::array kMoves{rearranged,
                              rearranged,
                              rearranged,
                              cut,
                              cut,
                              after_copy,
                              cast_about,
                              quantized,
                              regrouped,
                              assigned_through_mask,
                              self_attention,
                              self_attention,
                              assigned_to_column,
                              group_normalized};
  if (may_be_impure && grower.chance(60)) return (grower.chance(50) ? noisy : looped)(grower, x);
  return grower.pick(kMoves)(grower, x);
}

Value disturb_scores(Grower& grower, Value scores) {
  switch (grower.below(6)) {
    case 0: return grower.leak(scores - grower.partner(scores.shape()));
    case 1: return grower.chance(50) ? scores * 0.5 : grower.partner(scores.shape()) - scores;
    case 2: return grower.leak(squashed(scores)) * (grower.chance(50) ? 1 : 3);
    default: break;
  }
  Dims shape = scores.shape();
  for (Dim& size : shape) size = grower.chance(40) ? 1 : size;
  const Value is_masked = apply(Fn::Less, grower.whole_numbers(shape), 2);
  const Value fill = scalar_like(scores, grower.pick(std::array{-1e35, -1e9, -1e4, 0.0}));
  return grower.chance(50) ? where(is_masked, fill, scores)
                           : where(apply(Fn::Not, {is_masked}), scores, fill);
}

}  // namespace infer::test
