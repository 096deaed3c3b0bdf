#pragma once

#include "core/graph.h"

namespace infer {

/// softmax(scale * queries . keys + mask) . values, for each head.
///
///     queries  batch x heads x queries x depth
///     keys     batch x key heads x keys x depth         heads share key heads in even groups
///     values   batch x key heads x keys x value depth
///     mask     batch x heads x queries x keys           optional; any axis may have size 1
///     gate     as the mask, and only with one           optional; where 0, the mask is the score
///     result   batch x queries x heads x value depth    the order that a projection wants next
struct Attention {
  static constexpr std::string_view kName = "Attention";
  /// Adding a score to a number as low as this leaves the number.
  static constexpr double kSwallowsScores = -1e30;
  auto fields() const { return std::tie(scale, zeroes_nan_weights, tanh_scale, weight_type); }
  static Facts infer(Inputs inputs);
  static std::optional<AxisLinks> along(Inputs inputs, int axis);
  Values decompose(Inputs inputs) const;
  static Dim flops(Inputs inputs, const Facts& outputs);

  double scale = 1;
  /// Whether a query whose weights are NaN, as when every key is masked, attends to nothing.
  bool zeroes_nan_weights = false;
  /// A soft cap: `tanh(tanh_scale * queries . keys)` stands in for the product.
  std::optional<double> tanh_scale = {};
  /// A type of 16-bit floats that the weights are rounded to, however wide the arithmetic is.
  std::optional<DType> weight_type = {};
};

/// Swaps heads and positions, which turns the result of `Attention` into the order of its inputs.
Value swap_heads_and_positions(Value x);

}  // namespace infer
