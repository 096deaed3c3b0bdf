#include "ops/attention.h"

#include <cmath>

#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/softmax.h"
#include "ops/views.h"
#include "optim/rules.h"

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

/// With fewer than four axes, there is one head.
Value with_heads(Value x) {
  Dims shape = x.shape();
  while (shape.size() < 4) shape.insert(shape.end() - 2, 1);
  return reshape(x, shape);
}

Rule fuse_attention() {
  const Pattern mask;
  const Pattern values;
  const Pattern products = op<MatMul>();
  const Pattern scores = either({products, products * any_number(), products / any_number()});
  const Pattern weights = op<Softmax>({either({scores, scores + mask})});
  const Pattern safe_weights = call(Fn::Where, {call(Fn::IsNaN, {weights}), 0, weights});
  return fusion(
      "fuse-attention", op<MatMul>({either({weights, safe_weights}), values}), [=](Match& m) {
        const auto decline = [&](std::string_view reason) {
          m.decline(reason);
          return Value();
        };
        const Value product = m.found(products);
        const int rank = product.rank();
        if (rank > 4) return decline("it has more than two axes of batch and heads");
        if (m.found(weights).produced_by<Softmax>()->axis != rank - 1) {
          return decline("the softmax is not over the keys");
        }
        if (!ask_equal(m.root().inputs[0].shape(), product.shape())) {
          return decline("the mask enlarges the scores");
        }

        Attention attention{.zeroes_nan_weights = bool(m.found(safe_weights))};
        if (without_scale(m.found(scores), attention.scale) != product) {
          return decline("the scale is zero or not finite");
        }
        const Value q = with_heads(m.tap(without_scale(product.operand(0), attention.scale)));
        const Value k = with_heads(
            transpose_matrices(m.tap(without_scale(product.operand(1), attention.scale))));
        const Value v = with_heads(m[values]);
        if (!ask_equal({q.size(0), q.size(0), k.size(1)}, {k.size(0), v.size(0), v.size(1)}) ||
            (k.size(1) != 1 && !ask_equal(k.size(1), q.size(1))) || k.size(1) == 0) {
          return decline("its queries, keys and values broadcast against each other");
        }
        Values inputs{q, k, v};
        if (m.found(mask)) inputs.push_back(with_heads(tap_compact(m, m.found(mask))));
        return reshape(swap_heads_and_positions(wire(attention, inputs)),
                       m.root().outputs[0].shape);
      });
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
  return {fuse_attention(), {"share-key-heads", op<Attention>(), share_key_heads}};
}

}  // namespace infer
