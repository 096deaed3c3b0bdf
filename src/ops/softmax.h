#pragma once

#include "core/graph.h"

namespace infer {

struct Softmax {
  static constexpr std::string_view kName = "Softmax";
  auto fields() const { return std::tie(axis); }
  static Facts infer(Inputs inputs);
  Values decompose(Inputs inputs) const;
  static Dim flops(Inputs /*inputs*/, const Facts& outputs) {
    return 5 * product(outputs[0].shape);
  }
  std::optional<Op> permuted(const Permutation& change) const {
    return Softmax{change.position_of(axis)};
  }

  int axis;
};

}  // namespace infer
