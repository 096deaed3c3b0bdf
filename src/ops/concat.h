#pragma once

#include "core/graph.h"

namespace infer {

struct Concat {
  static constexpr std::string_view kName = "Concat";
  static constexpr bool kIsLinewise = true;
  auto fields() const { return std::tie(axis); }
  Facts infer(Inputs inputs) const;
  void evaluate(const Evaluation& call) const;
  Value gradient(const Backward& back) const;
  static bool moves(int /*input*/) { return true; }

  int axis;
};

/// Leaves out the parts that add nothing.
Value concat(Values parts, int axis);

}  // namespace infer
