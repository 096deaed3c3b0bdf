#pragma once

#include "ops/ranges.h"
#include "ops/reduce.h"

namespace infer {

/// Gives each position of an axis the reduction of all up to it, itself included.
struct Cumulate {
  static constexpr std::string_view kName = "Cumulate";
  static constexpr bool kIsLinewise = true;
  auto fields() const { return std::tie(kind, axis); }
  static Facts infer(Inputs inputs) { return {{inputs[0].dtype(), inputs[0].shape()}}; }
  void evaluate(const Evaluation& call, const ForRanges& for_ranges = in_turn) const;
  Value gradient(const Backward& back) const;
  static Dim flops(Inputs /*inputs*/, const Facts& outputs) { return product(outputs[0].shape); }

  Reduction kind;
  int axis;
};

Value cumulate(Reduction kind, Value x, int axis);

}  // namespace infer
