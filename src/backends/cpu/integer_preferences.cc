#include "backends/cpu/packed_bytes.h"
#include "backends/cpu/preferences.h"
#include "core/early_values.h"
#include "ops/concat.h"
#include "ops/elementwise.h"
#include "ops/pool.h"
#include "ops/views.h"

namespace infer::cpu {
namespace {

constexpr int kBytesInWord = PackedBytes::kBytesInWord;

/// Lengthens one side's depth with its zero, which adds nothing to any sum.
void pad_depth(Values& inputs, int side, int axis, int64_t extra) {
  Dims shape = inputs[side].shape();
  shape[axis] = extra;
  inputs[side] = concat({inputs[side], broadcast_to(inputs[side + 2], shape)}, axis);
}

/// Whether float32 sums a convolution exactly, and sooner than its channels would be made whole
/// words of bytes.
bool is_better_in_floats(const IntegerProduct& op, Inputs inputs) {
  constexpr int64_t kShallow = 48;
  const Conv* conv = op.core.as<Conv>();
  if (!conv || conv->window.channels_last || ask_value(inputs[0].size(1)) % kBytesInWord == 0) {
    return false;
  }
  const int64_t depth = ask_value(op.depth(inputs));
  return depth <= IntegerProduct::exact_float_depth(inputs) && depth <= kShallow;
}

/// The kernel wants an unsigned left side, with its depth last and in whole words.
bool fit_for_bytes(Match& m) {
  IntegerProduct op = *m.root().op.as<IntegerProduct>();
  if (!PackedBytes::can_serve(op, m.root().inputs) || is_better_in_floats(op, m.root().inputs)) {
    return false;
  }
  const auto* conv = op.core.as<Conv>();
  const bool moves_channels = conv && !conv->window.channels_last;
  const Value left = m.root().inputs[0];
  const int last = left.rank() - 1;
  const int64_t depth = ask_value(left.size(moves_channels ? 1 : last));
  const int64_t extra = round_up(depth, kBytesInWord) - depth;
  if (left.dtype() == DType::U8 && !moves_channels && extra == 0) return false;

  Values inputs = m.tap(m.root().inputs);
  for (const int index : {0, 2}) {
    if (left.dtype() == DType::I8) {
      inputs[index] = cast(cast(inputs[index], DType::F32) + 128, DType::U8);
    }
  }
  pad_depth(inputs, 1, conv ? 1 : last - 1, extra);
  if (const Node& padded = inputs[1].node(); !inputs[1].constant()) {
    inputs[1] = fold(m.patch().draft(), padded.op, padded.inputs, padded.outputs)[0];
  }
  if (moves_channels) {
    Conv moved = *conv;
    moved.window.channels_last = true;
    op.core = moved;
    inputs[0] = move_axis(inputs[0], 1, -1);
  }
  pad_depth(inputs, 0, last, extra);
  const Value result = wire(op, inputs);
  return m.replace(moves_channels ? move_axis(result, -1, 1) : result);
}

/// Any other matrix product is done by the float32 kernel, in runs too short to be rounded.
bool split_depth(Match& m) {
  const IntegerProduct& op = *m.root().op.as<IntegerProduct>();
  if (op.core.as<Conv>() || PackedBytes::can_serve(op, m.root().inputs)) return false;
  const int64_t run = IntegerProduct::exact_float_depth(m.root().inputs);
  const Dim depth = op.depth(m.root().inputs);
  if (!ask_less(run, depth)) return false;
  const Values inputs = m.tap(m.root().inputs);
  Value total;
  for (int64_t start = 0; ask_less(start, depth); start += run) {
    Values part = inputs;
    for (int index = 0; index < std::ssize(part); ++index) {
      const int axis = index % 2 == 0 ? -1 : -2;
      if (part[index].size(axis) != 1) {
        part[index] = slice(part[index], axis, start, ask_min(run, depth - start));
      }
    }
    const Value sums = wire(IntegerProduct{op.core}, part);
    total = total ? total + sums : sums;
  }
  return m.replace(cast(total, op.dtype));
}

bool pool_bytes_as_floats(Match& m) {
  const Value x = m.root().inputs[0];
  if (!is_byte(x.dtype()) || m.root().op.as<Pool>()->kind != Pool::Kind::Max) return false;
  return m.replace(cast(wire(m.root().op, {cast(m.tap(x), DType::F32)}), x.dtype()));
}

}  // namespace

Rules integer_preferences() {
  const Pattern product = patterns::op<IntegerProduct>();
  return {{"prefer-words-of-bytes", product, fit_for_bytes},
          {"split-depth", product, split_depth},
          {"pool-bytes-as-floats", patterns::op<Pool>(), pool_bytes_as_floats}};
}

}  // namespace infer::cpu
