#pragma once

#include "core/graph.h"

namespace infer {

/// Of the square matrices on the last two axes, which go.
struct Determinant {
  static constexpr std::string_view kName = "Determinant";
  static Facts infer(Inputs inputs);
  static void evaluate(const Evaluation& call);
};

}  // namespace infer
