#pragma once

#include "core/graph.h"

namespace infer {

/// Multiplies matrices on the last two axes. The inputs have one rank, and broadcast on the others.
struct MatMul {
  static constexpr std::string_view kName = "MatMul";
  static Facts infer(Inputs inputs);
  static std::optional<AxisLinks> along(Inputs inputs, int axis);
  static void evaluate(const Evaluation& call);
  static Value gradient(const Backward& back);
  static Dim flops(Inputs inputs, const Facts& outputs);
};

/// As NumPy's: it takes vectors too, and inputs of different ranks.
Value matmul(Value a, Value b);
/// The same around another product, which is given matrices of one rank.
Value matmul(Value a, Value b, const std::function<Value(Value, Value)>& multiply);

/// Swaps the last two axes.
Value transpose_matrices(Value x);

}  // namespace infer
