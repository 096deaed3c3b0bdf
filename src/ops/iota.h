#pragma once

#include "core/graph.h"

namespace infer {

/// The int64 vector 0, 1, 2 and so on, with `count` elements.
struct Iota {
  static constexpr std::string_view kName = "Iota";
  auto fields() const { return std::tie(count); }
  Facts infer(Inputs inputs) const;
  static void evaluate(const Evaluation& call);

  Dim count;
};

Value iota(Graph& graph, Dim count);

}  // namespace infer
