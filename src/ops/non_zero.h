#pragma once

#include "ops/ranges.h"

namespace infer {

/// How many elements of a bool tensor are true, as an int64 scalar.
struct CountTrue {
  static constexpr std::string_view kName = "CountTrue";
  static Facts infer(Inputs /*inputs*/) { return {{DType::I64, {}}}; }
  static void evaluate(const Evaluation& call, const ForRanges& for_ranges = in_turn);
};

/// The coordinates of the `count` true elements of a bool tensor: a row for each of its axes.
struct NonZero {
  static constexpr std::string_view kName = "NonZero";
  auto fields() const { return std::tie(count); }
  Facts infer(Inputs inputs) const { return {{DType::I64, {inputs[0].rank(), count}}}; }
  static void evaluate(const Evaluation& call, const ForRanges& for_ranges = in_turn);

  Dim count;
};

/// Takes numbers of any type, and measures the count.
Value non_zero(Value x);

}  // namespace infer
