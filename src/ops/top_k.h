#pragma once

#include "ops/ranges.h"

namespace infer {

/// The `count` largest or smallest elements along an axis, best first, and their int64 indices.
/// Of equal elements the earlier comes first. A NaN counts as larger than any number.
struct TopK {
  static constexpr std::string_view kName = "TopK";
  static constexpr bool kIsLinewise = true;
  auto fields() const { return std::tie(axis, count, largest); }
  Facts infer(Inputs inputs) const;
  void evaluate(const Evaluation& call, const ForRanges& for_ranges = in_turn) const;
  Value gradient(const Backward& back) const;

  int axis;
  Dim count;
  bool largest = true;
};

/// The int64 index of the first NaN along an axis, or else of the first largest or smallest
/// element. The axis stays, with size 1.
struct ArgExtreme {
  static constexpr std::string_view kName = "ArgExtreme";
  static constexpr bool kIsLinewise = true;
  auto fields() const { return std::tie(axis, largest); }
  std::string_view name() const { return largest ? "ArgMax" : "ArgMin"; }
  Facts infer(Inputs inputs) const;
  void evaluate(const Evaluation& call, const ForRanges& for_ranges = in_turn) const;

  int axis;
  bool largest = true;
};

// These take numbers of any type.
Values top_k(Value x, int axis, Dim count, bool largest = true);
Value arg_max(Value x, int axis);
Value arg_min(Value x, int axis);

}  // namespace infer
