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

/// The logarithm of a `Softmax`, with all its digits where that is tiny.
struct LogSoftmax {
  static constexpr std::string_view kName = "LogSoftmax";
  static constexpr bool kIsLinewise = true;
  auto fields() const { return std::tie(axis); }
  static Facts infer(Inputs inputs) { return Softmax::infer(inputs); }
  Values decompose(Inputs inputs) const;
  static Dim flops(Inputs inputs, const Facts& outputs) { return Softmax::flops(inputs, outputs); }

  int axis;
};

}  // namespace infer
