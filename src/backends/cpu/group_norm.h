#pragma once

#include "optim/rule.h"

namespace infer::cpu {

/// Normalizes each channels-last image over all its pixels, a group of channels at a time.
struct GroupNorm {
  static constexpr std::string_view kName = "GroupNorm";
  auto fields() const { return std::tie(group_size, epsilon, centers); }
  static Facts infer(Inputs inputs) { return {{inputs[0].dtype(), inputs[0].shape()}}; }
  Values decompose(Inputs inputs) const;
  static Dim flops(Inputs inputs, const Facts& outputs);

  int64_t group_size;
  double epsilon;
  bool centers;
};

/// Files spell it as a `LayerNorm` of rows that are each a group of planes. After a convolution,
/// that would take two transposes.
Rule prefer_group_norm();

}  // namespace infer::cpu
