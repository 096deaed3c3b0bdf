// ONNX Runtime's attention operators.
#include "core/measure.h"
#include "loaders/onnx/operator_table.h"
#include "loaders/onnx/operators/attention.h"
#include "loaders/onnx/operators/quantization.h"
#include "ops/attention.h"
#include "ops/checks.h"
#include "ops/concat.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/integer_product.h"
#include "ops/iota.h"
#include "ops/layer_norm.h"
#include "ops/matmul.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

void refuse_flags(const Importer& in, std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (in.flag(name)) unsupported("the attribute ", quote(name), " is not supported");
  }
}

void refuse_inputs(const Importer& in, std::initializer_list<int> indices) {
  for (const int index : indices) {
    if (in.optional_input(index)) unsupported("input ", index, " is not supported");
  }
}

/// Which keys take part, from ones and zeros, or from each item's end and perhaps its start.
Value unpadded_keys(const Attending& call, Value mask, Dim past) {
  const Dim batch = call.keys.size(0);
  if (mask.rank() == 1) {
    const Value keys = call.key_positions();
    const auto bound = [&](Dim first) { return per_item(slice(mask, 0, first, batch), batch); };
    const Value before_end = apply(Fn::Less, {keys, bound(0)});
    if (!ask_equal(mask.size(0), 2 * batch)) return before_end;
    return apply(Fn::And, {before_end, apply(Fn::LessOrEqual, {bound(batch), keys})});
  }
  require_rank_at_least(mask, 2);
  if (mask.rank() == 4) {
    mask = slice(slice(mask, 2, past, call.queries.size(2)), 3, 0, call.keys.size(2));
  }
  Dims shape = mask.shape();
  while (shape.size() < 4) shape.insert(shape.begin() + 1, 1);
  const Value flags = reshape(cast(mask, DType::F32), shape);
  return apply(Fn::Less, {scalar_like(flags, 0), flags});
}

void apply_masks(const Importer& in, Attending& call, Dim past, Value padding, Value bias) {
  call.scale = in.number("scale", 0);
  if (padding) {
    call.allow(unpadded_keys(call, padding, past), in.number("mask_filter_value", -1e4F));
  }
  if (bias) call.add_to_scores(bias);
  if (in.flag("unidirectional")) call.make_causal(past);
}

/// Queries, keys and values that lie side by side, with these widths and heads.
Attending side_by_side(Value all, const Dims& widths, int64_t heads, int64_t key_heads) {
  require_rank(all, 3);
  if (widths.size() != 3 || !ask_equal(widths[0] + widths[1] + widths[2], all.size(2))) {
    fail("the shape ", all.shape(), " cannot be split into queries, keys and values");
  }
  return {by_heads(slice(all, 2, 0, widths[0]), heads),
          by_heads(slice(all, 2, widths[0], widths[1]), key_heads),
          by_heads(slice(all, 2, widths[0] + widths[1], widths[2]), key_heads)};
}

/// The past and the present hold the keys and then the values, along a first axis.
Values self_attention(const Importer& in, Value projected, Value padding, Value past, Value bias) {
  refuse_flags(in, {"do_rotary", "past_present_share_buffer"});
  if (const Value offset = in.optional_input(2)) projected = projected + offset;
  const auto stated = in.find<Ints>("qkv_hidden_sizes");
  const int64_t heads = in.get<int64_t>("num_heads");
  Attending call =
      side_by_side(projected, stated ? to_dims(*stated) : Dims(3, floor_div(projected.size(-1), 3)),
                   heads, heads);
  const auto half = [&](int64_t which) {
    return past ? gather(past, in.constant(Tensor::scalar(which)), 0) : Value();
  };
  apply_masks(in, call, call.prepend(half(0), half(1)), padding, bias);
  Values outputs{call.attend().result};
  if (in.wants_output(1)) {
    outputs.push_back(concat({with_rank(call.keys, 5), with_rank(call.values, 5)}, 0));
  }
  return outputs;
}

Values attention(Importer& in) {
  require_rank(in.input(0), 3);
  return self_attention(in, matmul(in.input(0), in.input(1)), in.optional_input(3),
                        in.optional_input(4), in.optional_input(5));
}

Values quantized_attention(Importer& in) {
  require_rank(in.input(0), 3);
  const Value projected =
      quantized_matmul(quantized(in, in.input(0), 3, 6), quantized(in, in.input(1), 4, 7));
  return self_attention(in, cast(projected, in.input(3).dtype()), in.optional_input(5),
                        in.optional_input(8), {});
}

Values multi_head_attention(Importer& in) {
  refuse_inputs(in, {8, 9});
  const int64_t heads = in.get<int64_t>("num_heads");
  Values parts;
  for (int index = 0; parts.size() < 3; ++index) {
    const Value x = in.input(index);
    // Five axes hold all that is left of the three, on the fourth.
    for (int64_t which = 0; x.rank() == 5 && parts.size() < 3; ++which) {
      parts.push_back(merge_axes_from(slice(x, 3, which, 1), 2));
    }
    if (x.rank() != 5) parts.push_back(x);
  }
  Dim start = 0;
  for (Value& part : parts) {
    // Four axes are keys or values from an earlier call, which have their bias already.
    if (const Value bias = in.optional_input(3); bias && part.rank() == 3) {
      part = part + slice(bias, 0, start, part.size(2));
    }
    part = by_heads(part, heads);
    start = start + part.size(1) * part.size(3);
  }
  Attending call{parts[0], parts[1], parts[2]};
  apply_masks(in, call, call.prepend(in.optional_input(6), in.optional_input(7)),
              in.optional_input(4), in.optional_input(5));
  const Attending::Outcome outcome = call.attend(in.wants_output(3));
  return {outcome.result, call.keys, call.values, outcome.masked};
}

Attending grouped_heads(const Importer& in) {
  const Value queries = in.input(0);
  const int64_t heads = in.get<int64_t>("num_heads");
  const int64_t key_heads = in.get<int64_t>("kv_num_heads");
  if (in.optional_input(1)) {
    return {by_heads(queries, heads), by_heads(in.input(1), key_heads),
            by_heads(in.input(2), key_heads)};
  }
  require_rank(queries, 3);
  const Dim depth = floor_div(queries.size(2), heads + Dim(key_heads) * 2);
  return side_by_side(queries, {heads * depth, key_heads * depth, key_heads * depth}, heads,
                      key_heads);
}

/// Normalizes and rotates the queries or the keys, as far as the node asks.
Value placed(const Importer& in, Value x, Value starts, int gain, std::string_view epsilon) {
  x = swap_heads_and_positions(x);
  if (in.optional_input(gain)) {
    const auto usual = static_cast<float>(in.number("qk_norm_epsilon", 1e-6F));
    x = normalize_from(x, 3, in.number(epsilon, usual), false) * in.input(gain);
  }
  if (in.flag("do_rotary")) {
    const Value positions =
        in.optional_input(9) ? in.input(9) : along_axis(starts, 0, 2) + iota(in.graph(), x.size(1));
    x = rotate(x, gather(in.input(7), positions, 0), gather(in.input(8), positions, 0),
               in.flag("rotary_interleaved"));
  }
  return swap_heads_and_positions(x);
}

/// Puts the new keys or values into a cache that may have spare room, or be of uneven use.
Value cached(Value past, Value fresh, Value starts, Dim total) {
  Dims missing = past.shape();
  missing[2] = ask_max(total - past.size(2), 0);
  const Value room = concat({past, broadcast_to(scalar_like(past, 0), missing)}, 2);
  return write_into(room, fresh, broadcast_to(starts, {past.size(0)}), 2, false);
}

Values group_query_attention(Importer& in) {
  refuse_flags(in, {"sliding_window_cache", "qk_output"});
  refuse_inputs(in, {12, 13, 16});
  Attending call = grouped_heads(in);
  call.scale = in.number("scale", 0);
  call.softcap = in.number("softcap", 0);
  call.sinks = in.optional_input(11);
  if (!call.sinks && in.integer("smooth_softmax", 0) == 1) call.sinks = scalar_like(call.keys, 0);

  const Dim batch = call.keys.size(0);
  const Dim count = call.keys.size(2);
  const Value past_keys = in.optional_input(3);
  const Value lasts = in.input(5);
  const Dim total = measure_one(in.input(6));
  if (past_keys) require_rank(past_keys, 4);
  const bool is_prompt = ask_equal(total, count);
  // Usually every item has filled the whole of its past, and the new keys just go after it.
  const auto is_full = [&](Dim last) { return ask_equal(last + 1, total); };
  const bool appends = ask_equal((past_keys ? past_keys.size(2) : 0) + count, total) &&
                       (is_prompt || std::ranges::all_of(measure(lasts), is_full));
  const Value starts = appends || is_prompt ? in.graph().add_dims({total - count}, {1})
                                            : reshape(cast(lasts, DType::I64), {batch}) -
                                                  in.graph().add_dims({count - 1}, {});
  call.queries = placed(in, call.queries, starts, 14, "q_norm_epsilon");
  call.keys = placed(in, call.keys, starts, 15, "k_norm_epsilon");
  if (appends) {
    call.prepend(past_keys, in.optional_input(4));
  } else {
    require_rank(in.input(4), 4);
    call.keys = cached(in.input(3), call.keys, starts, total);
    call.values = cached(in.input(4), call.values, starts, total);
  }
  const Value present_keys = std::exchange(call.keys, slice(call.keys, 2, 0, total));
  const Value present_values = std::exchange(call.values, slice(call.values, 2, 0, total));

  const Value keys = call.key_positions();
  const Value queries = call.query_positions(along_axis(starts, 0, 4));
  if (!in.flag("causal", true)) {
    call.allow(apply(Fn::LessOrEqual, {keys, per_item(lasts, batch)}));
  } else if (!appends || count != 1) {
    call.allow(apply(Fn::LessOrEqual, {keys, queries}));
  }
  if (const int64_t window = in.integer("local_window_size", -1); window >= 0) {
    call.allow(apply(Fn::Less, {queries - static_cast<double>(window), keys}));
  }
  if (const Value bias = in.optional_input(10)) call.add_to_scores(slice(bias, -1, 0, total));
  return {call.attend().result, present_keys, present_values};
}

}  // namespace

Operators microsoft_attention_operators() {
  return {
      {"Attention", 1, attention, kMicrosoft},
      {"GroupQueryAttention", 1, group_query_attention, kMicrosoft},
      {"MultiHeadAttention", 1, multi_head_attention, kMicrosoft},
      {"QAttention", 1, quantized_attention, kMicrosoft},
  };
}

}  // namespace infer::onnx
