#pragma once

#include "core/graph.h"

namespace infer {

/// Scales each vector along one axis to unit variance, after moving its mean to zero if `centers`.
/// Without that it is RMSNorm. A gain and a bias are element-wise operators after it.
struct LayerNorm {
  static constexpr std::string_view kName = "LayerNorm";
  static constexpr bool kIsLinewise = true;
  auto fields() const { return std::tie(axis, epsilon, centers); }
  std::string_view name() const { return centers ? kName : "RMSNorm"; }
  static Facts infer(Inputs inputs);
  Values decompose(Inputs inputs) const;
  static Dim flops(Inputs /*inputs*/, const Facts& outputs) {
    return 5 * product(outputs[0].shape);
  }

  int axis;
  double epsilon;
  bool centers = true;
};

/// Normalizes over all the axes from `first_axis` on, together.
Value normalize_from(Value x, int first_axis, double epsilon, bool centers = true);

}  // namespace infer
