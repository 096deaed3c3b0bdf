#pragma once

#include "core/graph.h"

namespace infer {

enum class Reduction : std::uint8_t { Sum, Mean, Product, Min, Max };

/// Combines the elements along some axes, which stay, with size 1.
struct Reduce {
  static constexpr std::string_view kName = "Reduce";
  auto fields() const { return std::tie(kind, axes); }
  std::string_view name() const;
  Facts infer(Inputs inputs) const;
  std::optional<Op> changed(const AxisChange& change) const;
  std::optional<AxisLinks> along(Inputs inputs, int axis) const;
  void evaluate(const Evaluation& call) const;
  Value gradient(const Backward& back) const;
  static Dim flops(Inputs inputs, const Facts& /*outputs*/) { return product(inputs[0].shape()); }

  Reduction kind;
  std::vector<int> axes;  ///< Ascending.
};

/// The axes may be negative, and in any order.
Value reduce(Reduction kind, Value x, std::vector<int> axes);

/// Sums along the axes on which `shape`, of the same rank, broadcasts.
Value sum_to(Value x, const Dims& shape);
/// The axes from `first` up to `end`.
std::vector<int> axis_range(int first, int end);

}  // namespace infer
