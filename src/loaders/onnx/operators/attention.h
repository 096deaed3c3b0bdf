#pragma once

#include <limits>

#include "loaders/onnx/importer.h"

// What the many attention operators are made of.
namespace infer::onnx {

constexpr double kShutOut = -std::numeric_limits<double>::infinity();

/// One attention, as a lowering puts it together. Its tensors are batch x heads x positions x
/// depth.
struct Attending {
  /// The result, and the scores at each stage on the way to it.
  struct Outcome {
    Value result;  ///< batch x positions x heads * depth
    Value products;
    Value capped;
    Value masked;
    Value weights;
  };

  /// Puts these before the keys and the values, unless both are null. Returns how many they are.
  Dim prepend(Value past_keys, Value past_values);

  // Positions are float32, which masks are quickest to be computed in, on the axis of their scores.
  Value query_positions(Value first) const;
  Value key_positions() const;

  void add_to_scores(Value bias);
  /// Adds `penalty` to every other score.
  void allow(Value condition, double penalty = kShutOut);
  /// Shuts out the keys after each query, the first of which has this position.
  void make_causal(Dim first);

  /// The stages are null unless `shows_stages`.
  Outcome attend(bool shows_stages = false) const;

  Value queries;
  Value keys;
  Value values;
  double scale = 0;    ///< If zero, the inverse square root of the depth.
  double softcap = 0;  ///< If positive, a smooth bound on the products.
  Value sinks = {};    ///< For each head, the score of one more key, whose value is zero.
  Value mask = {};
};

/// batch x positions x heads * depth, as batch x positions x heads x depth.
Value split_heads(Value x, int64_t heads);
/// The same with heads before positions. Four axes are taken to be so already.
Value by_heads(Value x, int64_t heads);
/// A number for each item of the batch, as a position.
Value per_item(Value counts, Dim batch);

/// Turns pairs among the first elements of each head. `x` is batch x positions x heads x depth, and
/// the others are batch x positions x pairs.
Value rotate(Value x, Value cosines, Value sines, bool is_interleaved);

/// `cache`, with `update` written along an axis from each item's own start, and around the end.
Value write_into(Value cache, Value update, Value starts, int axis, bool wraps);

}  // namespace infer::onnx
