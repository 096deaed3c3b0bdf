#pragma once

#include "core/graph.h"

namespace infer {

/// A sequence with a map for each row of its first input, whose keys are the second.
struct ZipMap {
  static constexpr std::string_view kName = "ZipMap";
  static Facts infer(Inputs inputs);
  static void evaluate(const Evaluation& call);
};

}  // namespace infer
