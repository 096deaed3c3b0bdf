#pragma once

#include "core/graph.h"

namespace infer {

/// Reads the bytes of each element as another type of the same size.
struct BitCast {
  static constexpr std::string_view kName = "BitCast";
  static constexpr bool kIsPointwise = true;
  auto fields() const { return std::tie(to); }
  Facts infer(Inputs inputs) const { return {{to, inputs[0].shape()}}; }
  static void evaluate(const Evaluation& call);

  DType to;
};

/// Takes types with the same number of bits, even if those fill less than a byte.
Value bit_cast(Value x, DType to);

}  // namespace infer
