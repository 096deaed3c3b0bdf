#include "ops/attention.h"

#include <algorithm>
#include <cmath>

#include "core/half_floats.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/softmax.h"
#include "ops/views.h"
#include "optim/rules.h"
#include "optim/views.h"

namespace infer {
namespace {

using namespace patterns;  // NOLINT(google-build-using-namespace)

/// The value before a multiplication or division by a number, which goes into `scale`.
Value without_scale(Value value, double& scale) {
  const auto fn = function_behind(value);
  if (fn != Fn::Mul && fn != Fn::Div) return value;
  for (const int side : {1, 0}) {
    const auto number = value.operand(side).uniform();
    const Value other = value.operand(1 - side);
    if (!number || !std::isnormal(*number) || other.shape() != value.shape() ||
        (fn == Fn::Div && side == 0)) {
      continue;
    }
    scale *= fn == Fn::Mul ? *number : 1 / *number;
    return other;
  }
  return value;
}

/// Whether a reshape computes the value, and changes only its batch axes.
bool regroups_matrices(Value value) {
  if (!value.produced_by<Reshape>()) return false;
  const Value source = value.operand(0);
  return std::min(value.rank(), source.rank()) >= 2 && ask_equal(value.size(-1), source.size(-1)) &&
         ask_equal(value.size(-2), source.size(-2));
}

/// An operand that broadcasts against matrices of one shape, for the same in other batch axes.
Value regrouped(Value operand, const Dims& from, const Dims& to) {
  if (from == to) return operand;
  const auto change = AxisChange::reshape(from, to);
  if (const auto fitted = change ? change->fitted(operand.shape()) : std::nullopt) {
    return reshape(operand, fitted->to());
  }
  const auto with_own_matrix = [&](Dims shape) {
    std::copy(operand.shape().end() - 2, operand.shape().end(), shape.end() - 2);
    return shape;
  };
  return reshape(broadcast_to(operand, with_own_matrix(from)), with_own_matrix(to));
}

/// What a softmax is given, in the terms of `Attention`.
struct Scores {
  Value product;  ///< Of the graph.
  double scale = 1;
  Value mask = {};  ///< Of the draft, and with the axes of the product.
  Value gate = {};  ///< Likewise, in bools.
  std::optional<double> tanh_scale = {};
};

/// Follows scores back to their product, through scales, a cap, biases, masks and regrouped heads.
class ScoreReader {
 public:
  explicit ScoreReader(Match& m) : m_(m) {}

  std::optional<Scores> read(Value value) {
    if (--most_nodes_ < 0) return std::nullopt;
    auto scores = read_operands(value);
    if (!scores || value.use_count() == 1) return scores;
    m_.decline(quote(value.node().name), " is also read elsewhere");
    return std::nullopt;
  }

 private:
  std::optional<Scores> read_operands(Value value) {
    if (value.produced_by<MatMul>()) return Scores{value};
    if (regroups_matrices(value)) return read(value.operand(0));
    double factor = 1;
    if (const Value unscaled = without_scale(value, factor); unscaled != value) {
      auto scores = read(unscaled);
      if (scores) scores->scale *= factor;
      if (scores && scores->mask) scores->mask = scores->mask * factor;
      return scores;
    }
    const auto fn = function_behind(value);
    if (fn == Fn::Tanh) return capped(read(value.operand(0)));
    if (fn != Fn::Add && fn != Fn::Sub && fn != Fn::Where) return std::nullopt;
    const int first = fn == Fn::Where ? 1 : 0;
    for (int side = first; side < first + (fn == Fn::Sub ? 1 : 2); ++side) {
      auto scores = read(value.operand(side));
      if (scores && add_mask(*scores, value, side)) return scores;
    }
    return std::nullopt;
  }

  std::optional<Scores> capped(std::optional<Scores> scores) {
    if (!scores) return std::nullopt;
    if (scores->mask || scores->tanh_scale) {
      m_.decline("the cap is on more than the scaled product");
      return std::nullopt;
    }
    scores->tanh_scale = std::exchange(scores->scale, 1);
    return scores;
  }

  /// The scores are the operand of `value` on this side.
  bool add_mask(Scores& scores, Value value, int side) {
    if (!ask_equal(value.operand(side).shape(), value.shape())) {
      return m_.decline("the mask enlarges the scores");
    }
    const auto operand = [&](int index) {
      return regrouped(tap_compact(m_, value.operand(index)), value.shape(),
                       scores.product.shape());
    };
    const auto fn = function_behind(value);
    if (fn != Fn::Where) {
      const Value bias = fn == Fn::Sub ? -operand(1) : operand(1 - side);
      scores.mask = scores.mask ? scores.mask + bias : bias;
      return true;
    }
    const Value fill = operand(3 - side);
    const Value kept = scores.mask ? scores.mask : scalar_like(fill, 0);
    scores.mask = side == 1 ? where(operand(0), kept, fill) : where(operand(0), fill, kept);
    if (value.operand(3 - side).uniform().value_or(0) <= Attention::kSwallowsScores) return true;
    const Value passes = side == 1 ? operand(0) : apply(Fn::Not, {operand(0)});
    scores.gate = scores.gate ? apply(Fn::And, {scores.gate, passes}) : passes;
    return true;
  }

  Match& m_;
  int most_nodes_ = 16;
};

/// Whether the value is next transposed, as the result of several heads is.
bool is_transposed_next(Value value) {
  while (value.use_count() == 1) {
    const Node& reader = *value.node().uses[value.slot()][0].node;
    if (!reader.op.as<Reshape>()) return reader.op.as<Transpose>() != nullptr;
    value = reader.output();
  }
  return false;
}

/// The shape with one axis for the batch and one for heads.
Dims with_heads(const Dims& shape, bool has_heads) {
  const std::span<const Dim> batch = std::span(shape).first(shape.size() - 2);
  const size_t outer = has_heads && !batch.empty() ? batch.size() - 1 : batch.size();
  return {product(batch.first(outer)), product(batch.subspan(outer)), shape[batch.size()],
          shape.back()};
}

bool fuse_attention(Match& m, Value weights, Attention attention) {
  const Value result = m.root().output();
  Value given = weights.operand(0);
  if (attention.weight_type) {
    if (function_behind(given) != Fn::Cast || given.use_count() != 1 ||
        given.dtype() != DType::F32 || given.operand(0).dtype() != result.dtype() ||
        !is_half_float(result.dtype())) {
      return m.decline("its casts are not from 16-bit floats to float32 and back");
    }
    given = given.operand(0);
  }
  const auto scores = ScoreReader(m).read(given);
  if (!scores) return false;
  if (const Value shared = m.shared_intermediate()) {
    return m.decline(quote(shared.node().name), " is also read elsewhere");
  }
  if (weights.produced_by<Softmax>()->axis != weights.rank() - 1) {
    return m.decline("the softmax is not over the keys");
  }
  const Value products = scores->product;
  const Value last_weights = m.root().inputs[0];
  if (!ask_equal(product(last_weights.shape()), product(products.shape())) ||
      !ask_equal(last_weights.size(-1), products.size(-1)) ||
      !ask_equal(last_weights.size(-2), products.size(-2))) {
    return m.decline("the weights lose the shape of the scores");
  }

  attention.scale = scores->scale;
  attention.tanh_scale = scores->tanh_scale;
  double& product_scale = attention.tanh_scale ? *attention.tanh_scale : attention.scale;
  const Dims& finest = (weights.rank() > products.rank() ? weights : products).shape();
  const Dims grid = with_heads(finest, finest.size() > 3 || is_transposed_next(result));
  // Each operand must have all the batch, and all the heads or one.
  const auto by_heads = [&](Value operand, const Dims& beside) {
    Dims from = beside;
    Dims to = grid;
    for (Dims* shape : {&from, &to}) {
      std::copy(operand.shape().end() - 2, operand.shape().end(), shape->end() - 2);
    }
    return regrouped(operand, from, to);
  };
  const auto factor = [&](int side) {
    return by_heads(m.tap(without_scale(products.operand(side), product_scale)), products.shape());
  };
  if (result.fact().is_empty() || products.fact().is_empty() ||
      !ask_equal(product(result.shape()) * grid[3], product(grid) * result.size(-1))) {
    return m.decline("its queries, keys and values broadcast against each other");
  }
  const Value q = factor(0);
  const Value k = transpose_matrices(factor(1));
  const Value v = by_heads(m.tap(m.root().inputs[1]), last_weights.shape());
  if (!ask_equal({q.size(0), q.size(1), k.size(0), v.size(0), k.size(1)},
                 {grid[0], grid[1], grid[0], grid[0], v.size(1)})) {
    return m.decline("its queries, keys and values broadcast against each other");
  }
  Values inputs{q, k, v};
  if (scores->mask) inputs.push_back(regrouped(scores->mask, products.shape(), grid));
  if (scores->gate) {
    inputs.push_back(regrouped(cast(scores->gate, q.dtype()), products.shape(), grid));
  }
  return m.replace(reshape(swap_heads_and_positions(wire(attention, inputs)), result.shape()));
}

/// If the value repeats each of its heads, the value before that.
Value before_repeating_heads(Value value) {
  if (!value.produced_by<Reshape>() || !value.operand(0).produced_by<Broadcast>()) return {};
  const Value single = value.operand(0).operand(0);
  if (single.rank() != 5) return {};
  const Dims grouped{value.size(0), single.size(1), 1, value.size(2), value.size(3)};
  Dims repeated = grouped;
  repeated[2] = value.operand(0).size(2);
  return single.shape() == grouped && value.operand(0).shape() == repeated ? single : Value();
}

bool share_key_heads(Match& m) {
  const Node& node = m.root();
  const Value keys = before_repeating_heads(node.inputs[1]);
  const Value values = before_repeating_heads(node.inputs[2]);
  if (!keys || !values || keys.size(1) != values.size(1)) return false;
  const auto without_group_axis = [&](Value x) {
    return reshape(m.tap(x), {x.size(0), x.size(1), x.size(3), x.size(4)});
  };
  Values inputs = m.tap(node.inputs);
  inputs[1] = without_group_axis(keys);
  inputs[2] = without_group_axis(values);
  return m.replace(wire(node.op, inputs));
}

}  // namespace

Rules attention_fusions() {
  const Pattern weights = op<Softmax>();
  const Pattern safe_weights = call(Fn::Where, {call(Fn::IsNaN, {weights}), 0, weights});
  const Pattern wide_weights = either({weights, safe_weights});
  const Pattern rounded_weights = call(Fn::Cast, {wide_weights});
  const Pattern any_weights = either({wide_weights, rounded_weights});
  const Pattern weighted =
      op<MatMul>({either({any_weights, op<Reshape>({any_weights})}), Pattern()});
  const auto fuse = [=](Match& m) {
    Attention attention{.zeroes_nan_weights = bool(m.found(safe_weights))};
    if (const Value rounded = m.found(rounded_weights)) attention.weight_type = rounded.dtype();
    return fuse_attention(m, m.found(weights), attention);
  };
  return {{"fuse-attention", weighted, fuse},
          {"share-key-heads", op<Attention>(), share_key_heads}};
}

}  // namespace infer
