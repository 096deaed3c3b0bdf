#pragma once

#include "ops/ranges.h"

// Random numbers are a pure function of a key and their position. Only the key is impure.
namespace infer {

/// A uint64 that is new for each run, and for each turn of a loop.
struct RandomKey {
  static constexpr std::string_view kName = "RandomKey";
  static constexpr bool kIsImpure = true;
  auto fields() const { return std::tie(stream, heeds_seed); }
  static Facts infer(Inputs /*inputs*/) { return {{DType::U64, {}}}; }
  void evaluate(const Evaluation& call) const;

  std::uint64_t stream;
  bool heeds_seed;  ///< If not, the stream is a seed of its own, and the context's plays no part.
};

/// Float32 or float64 numbers from 0 up to 1, made from a key.
struct Uniform {
  static constexpr std::string_view kName = "Uniform";
  auto fields() const { return std::tie(dtype, shape); }
  Facts infer(Inputs /*inputs*/) const { return {{dtype, shape}}; }
  void evaluate(const Evaluation& call, const ForRanges& for_ranges = in_turn) const;

  DType dtype;
  Dims shape;
};

/// Draws int64 classes from rows of float64 logits, one for each of a row of uniform numbers.
struct Categorical {
  static constexpr std::string_view kName = "Categorical";
  static Facts infer(Inputs inputs);
  static void evaluate(const Evaluation& call);
};

/// These draw float64 numbers if `dtype` is that, and otherwise float32.
Value random_uniform(Value key, DType dtype, Dims shape);
Value random_normal(Value key, DType dtype, const Dims& shape);

}  // namespace infer
