#pragma once

#include "ops/ranges.h"

namespace infer {

/// The int64 position of each element of its first input among the keys in its second, an ascending
/// vector with any NaN last. What is absent gets the number of keys, unless it `must_exist`.
struct Find {
  static constexpr std::string_view kName = "Find";
  auto fields() const { return std::tie(must_exist); }
  static Facts infer(Inputs inputs);
  void evaluate(const Evaluation& call, const ForRanges& for_ranges = in_turn) const;

  bool must_exist = false;
};

/// Replaces each element of `x` by the value of its key. The keys are a constant vector, in any
/// order; of equal keys the last counts. `values` has one more element, for what is absent.
Value look_up(Value x, Value keys, Value values, bool must_exist = false);

}  // namespace infer
