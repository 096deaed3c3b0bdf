#include "loaders/onnx/operators/attention.h"

#include <cmath>

#include "loaders/onnx/operator_table.h"
#include "ops/attention.h"
#include "ops/checks.h"
#include "ops/concat.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/linear_attention.h"
#include "ops/matmul.h"
#include "ops/rotary.h"
#include "ops/scatter.h"
#include "ops/softmax.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

double scale_or_usual(double scale, Value queries) {
  return scale != 0 ? scale : 1 / std::sqrt(std::max<int64_t>(ask_value(queries.size(-1)), 1));
}

Value filled(Value like, double number, const Dims& shape) {
  return broadcast_to(scalar_like(like, number), shape);
}

/// Undoes `by_heads`, if `original` needed it.
Value laid_out_like(Value original, Value by_positions) {
  return original.rank() == 4 ? swap_heads_and_positions(by_positions)
                              : merge_axes_from(by_positions, 2);
}

Values attention(Importer& in) {
  Attending call{.queries = by_heads(in.input(0), in.integer("q_num_heads", 0)),
                 .keys = by_heads(in.input(1), in.integer("kv_num_heads", 0)),
                 .values = by_heads(in.input(2), in.integer("kv_num_heads", 0)),
                 .scale = in.number("scale", 0),
                 .softcap = in.number("softcap", 0)};
  const Dim past = call.prepend(in.optional_input(4), in.optional_input(5));
  if (Value mask = in.optional_input(3)) {
    const bool is_bool = mask.dtype() == DType::Bool;
    mask = with_rank(mask, 4);
    Dims rest = mask.shape();
    rest.back() = ask_max(call.keys.size(2) - rest.back(), 0);
    mask = concat({mask, filled(mask, is_bool ? 0 : kShutOut, rest)}, mask.rank() - 1);
    is_bool ? call.allow(mask) : call.add_to_scores(mask);
  }
  if (in.flag("is_causal")) call.make_causal(past);
  if (const Value lengths = in.optional_input(6)) {
    call.allow(apply(Fn::Less, {call.key_positions(), per_item(lengths, call.keys.size(0))}));
  }

  const auto [result, products, capped, masked, weights] = call.attend(in.wants_output(3));
  const int64_t stage = in.integer("qk_matmul_output_mode", 0);
  if (stage < 0 || stage > 3) fail("there is no qk_matmul_output_mode ", stage);
  const Dims by_positions{result.size(0), result.size(1), call.queries.size(1),
                          call.values.size(3)};
  return {laid_out_like(in.input(0), reshape(result, by_positions)), call.keys, call.values,
          std::array{products, capped, masked, weights}[stage]};
}

Value rotated(const Importer& in, Value cosines, Value sines, int64_t heads) {
  const Value x = swap_heads_and_positions(by_heads(in.input(0), heads));
  const int64_t stated = in.integer("rotary_embedding_dim", 0);
  const Dim pairs = floor_div(stated > 0 ? stated : x.size(3), 2);
  require_rank(cosines, 3);
  require_rank(sines, 3);
  return laid_out_like(in.input(0), rotate(x, slice(cosines, 2, 0, pairs),
                                           slice(sines, 2, 0, pairs), in.flag("interleaved")));
}

Values rotary_embedding(Importer& in) {
  const auto angles = [&](int index) {
    const Value positions = in.optional_input(3);
    return positions ? gather(in.input(index), positions, 0) : in.input(index);
  };
  return {rotated(in, angles(1), angles(2), in.integer("num_heads", 0))};
}

Values microsoft_rotary_embedding(Importer& in) {
  const Value x = in.input(0);
  require_rank_at_least(x, 3);
  require_rank(in.input(2), 2);
  Value positions = cast(in.input(1), DType::I64);
  if (positions.rank() < 2) {
    positions = with_rank(reshape(positions, {}) + iota(in.graph(), x.size(-2)), 2);
  }
  int64_t heads = in.integer("num_heads", 0);
  if (heads == 0) heads = ask_value(floor_div(x.size(-1), 2 * in.input(2).size(1)));
  return {rotated(in, gather(in.input(2), positions, 0), gather(in.input(3), positions, 0), heads)};
}

Values tensor_scatter(Importer& in) {
  const Value cache = in.input(0);
  const Value starts = in.optional_input(2);
  const int axis = in.axis("axis", -2);
  if (axis == 0) fail("the sequence cannot lie along the batch axis");
  return {write_into(cache, in.input(1),
                     starts ? starts : filled(in.vector(Ints{0}), 0, {cache.size(0)}), axis,
                     in.choice<bool>("mode", {{"linear", false}, {"circular", true}}))};
}

Values causal_conv_with_state(Importer& in) {
  const Value x = in.input(0);
  const Value filters = in.input(1);
  require_rank(x, 3);
  require_rank(filters, 3);
  const int64_t taps = ask_value(filters.size(2));
  const Dims carried{x.size(0), x.size(1), taps - 1};
  const Value past = in.optional_input(3) ? in.input(3) : filled(x, 0, carried);
  require_shape(past, carried, "the state");
  const Value whole = concat({past, x}, 2);
  // Within nested braces, GCC destroys the window twice if the next member throws.
  const Window window{{{taps}}};
  Value y = wire(Conv{window, ask_value(x.size(1))}, {whole, filters});
  if (const Value bias = in.optional_input(2)) y = y + along_axis(bias, 1, 3);
  if (in.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}})) {
    y = apply(Fn::Silu, {y});
  }
  return {y, slice(whole, 2, x.size(2), taps - 1)};
}

Values linear_attention(Importer& in) {
  const auto [decays, corrects] =
      in.choice<std::pair<bool, bool>>("update_rule", {{"gated_delta", {true, true}},
                                                       {"gated", {true, false}},
                                                       {"delta", {false, true}},
                                                       {"linear", {false, false}}});
  const int64_t heads = in.get<int64_t>("kv_num_heads");
  const auto read = [&](int index, int64_t count) {
    return split_heads(at_least_f32(in.input(index)), count);
  };
  const Value queries = read(0, in.get<int64_t>("q_num_heads"));
  const Value keys = read(1, heads);
  const Value values = read(2, heads);
  const Value past = in.optional_input(3);
  Values inputs{queries * scale_or_usual(in.number("scale", 0), queries), keys, values,
                past ? at_least_f32(past)
                     : filled(keys, 0, {keys.size(0), heads, keys.size(3), values.size(3)}),
                broadcast_to(decays ? exp(read(4, heads)) : scalar_like(keys, 1), keys.shape())};
  if (corrects) {
    inputs.push_back(
        broadcast_to(move_axis(read(5, 1), 2, 3), {keys.size(0), keys.size(1), heads, 1}));
  }
  const Values outputs = in.graph().wire(LinearAttention{}, inputs);
  const DType dtype = in.input(0).dtype();
  return {cast(merge_axes_from(outputs[0], 2), dtype),
          cast(outputs[1], past ? past.dtype() : dtype)};
}

}  // namespace

Dim Attending::prepend(Value past_keys, Value past_values) {
  if (!past_keys && !past_values) return 0;
  if (!past_keys || !past_values) fail("past keys and past values must be given together");
  require_rank(past_keys, 4);
  keys = concat({past_keys, keys}, 2);
  values = concat({past_values, values}, 2);
  return past_keys.size(2);
}

Value Attending::query_positions(Value first) const {
  return along_axis(cast(iota(keys.graph(), queries.size(2)), DType::F32), 2, 4) +
         cast(first, DType::F32);
}

Value Attending::key_positions() const {
  return along_axis(cast(iota(keys.graph(), keys.size(2)), DType::F32), 3, 4);
}

void Attending::add_to_scores(Value bias) {
  bias = with_rank(cast(bias, queries.dtype()), 4);
  mask = mask ? mask + bias : bias;
}

void Attending::allow(Value condition, double penalty) {
  add_to_scores(where(condition, scalar_like(queries, 0), scalar_like(queries, penalty)));
}

void Attending::make_causal(Dim first) {
  if (first + 1 == keys.size(2)) return;
  allow(apply(Fn::LessOrEqual,
              {key_positions(), query_positions(keys.graph().add_dims({first}, {}))}));
}

Attending::Outcome Attending::attend(bool shows_stages) const {
  const double factor = scale_or_usual(scale, queries);
  const Attention op =
      softcap > 0 ? Attention{.scale = softcap, .tanh_scale = factor / softcap} : Attention{factor};
  Values inputs{queries, keys, cast(values, queries.dtype())};
  if (mask) inputs.push_back(mask);
  const Value fused = wire(op, inputs);  // Checks the shapes, even if it then goes unused.
  if (!sinks && !shows_stages) return {merge_axes_from(fused, 2)};

  const Dim group = floor_div(queries.size(1), keys.size(1));
  Outcome out;
  out.products = matmul(queries, transpose_matrices(repeat_along(keys, 1, group))) * factor;
  out.capped = softcap > 0 ? apply(Fn::Tanh, {out.products / softcap}) * softcap : out.products;
  out.masked = mask ? out.capped + mask : out.capped;
  Values scores{out.masked};
  if (sinks) {
    scores.push_back(broadcast_to(along_axis(sinks, 1, 4),
                                  {queries.size(0), queries.size(1), queries.size(2), 1}));
  }
  out.weights = slice(wire(Softmax{3}, {concat(scores, 3)}), 3, 0, keys.size(2));
  out.result = merge_axes_from(
      swap_heads_and_positions(matmul(out.weights, repeat_along(inputs[2], 1, group))), 2);
  return out;
}

Value split_heads(Value x, int64_t heads) {
  require_rank(x, 3);
  if (heads < 1 || !ask_equal(floor_div(x.size(2), heads) * heads, x.size(2))) {
    fail("the shape ", x.shape(), " cannot be split into ", heads, " heads");
  }
  return reshape(x, {x.size(0), x.size(1), heads, floor_div(x.size(2), heads)});
}

Value by_heads(Value x, int64_t heads) {
  return x.rank() == 4 ? x : swap_heads_and_positions(split_heads(x, heads));
}

Value per_item(Value counts, Dim batch) {
  return reshape(cast(counts, DType::F32), {batch, 1, 1, 1});
}

Value rotate(Value x, Value cosines, Value sines, bool is_interleaved) {
  require_rank(cosines, 3);
  require_shape(sines, cosines.shape(), "the sines");
  const Dim pairs = cosines.size(2);
  const Value turning = slice(x, 3, 0, 2 * pairs);
  const auto for_all_heads = [&](Value y) { return reshape(y, {y.size(0), y.size(1), 1, pairs}); };
  const Value turned =
      rotate_pairs(turning, for_all_heads(cosines), for_all_heads(sines), is_interleaved);
  require_shape(turned, turning.shape(), "the rotated input");
  return concat({turned, slice(x, 3, 2 * pairs, x.size(3) - 2 * pairs)}, 3);
}

Value write_into(Value cache, Value update, Value starts, int axis, bool wraps) {
  const Dim room = cache.size(axis);
  require_rank(update, cache.rank());
  const Dim count = update.size(axis);
  if (ask_less(room, count)) fail("a cache of ", cache.shape(), " cannot hold ", update.shape());
  Dims others = cache.shape();
  others[axis] = count;
  require_shape(update, others, "the update");
  require_shape(starts, {cache.size(0)}, "the starts");
  const Value end = cache.graph().add_dims({room}, {});
  Value positions = along_axis(cast(starts, DType::I64), 0, cache.rank()) +
                    along_axis(iota(cache.graph(), count), axis, cache.rank());
  // A negative position is to be refused, and not counted from the end.
  positions = wraps ? apply(Fn::Mod, {positions, end})
                    : where(apply(Fn::Less, positions, 0), positions - end, positions);
  return scatter(cache, broadcast_to(positions, others), update, axis);
}

Operators attention_operators() {
  return {
      {"Attention", 23, attention},
      {"CausalConvWithState", 27, causal_conv_with_state},
      {"LinearAttention", 27, linear_attention},
      {"RotaryEmbedding", 23, rotary_embedding},
      {"TensorScatter", 24, tensor_scatter},
      {"CausalConvWithState", 1, causal_conv_with_state, kMicrosoft},
      {"LinearAttention", 1, linear_attention, kMicrosoft},
      {"RotaryEmbedding", 1, microsoft_rotary_embedding, kMicrosoft},
  };
}

}  // namespace infer::onnx
