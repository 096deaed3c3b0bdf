#pragma once

#include "core/graph.h"

namespace infer {

struct Softmax {
  static constexpr std::string_view kName = "Softmax";
  static constexpr bool kIsLinewise = true;
  auto fields() const { return std::tie(axis); }
  static Facts infer(Inputs inputs);
  Values decompose(Inputs inputs) const;
  static Dim flops(Inputs /*inputs*/, const Facts& outputs) {
    return 5 * product(outputs[0].shape);
  }

  int axis;
};

}  // namespace infer
