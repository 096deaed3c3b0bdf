#pragma once

#include "ops/ranges.h"

namespace infer {

/// Lengthens axes at both ends. A second input, of the same rank and with one element, is what
/// the mode `Constant` fills with.
struct Pad {
  enum class Mode : std::uint8_t { Constant, Edge, Reflect, Wrap };

  static constexpr std::string_view kName = "Pad";
  static constexpr bool kReadsStrides = true;
  auto fields() const { return std::tie(before, after, mode); }
  Facts infer(Inputs inputs) const;
  std::optional<Op> changed(const AxisChange& change) const;
  std::optional<AxisLinks> along(Inputs inputs, int axis) const;
  void evaluate(const Evaluation& call, const ForRanges& for_ranges = in_turn) const;
  Value gradient(const Backward& back) const;
  static bool moves(int /*input*/) { return true; }

  Dims before;
  Dims after;
  Mode mode = Mode::Constant;
};

/// A negative amount crops instead. Without `fill`, constant padding is zeros or empty strings.
Value pad(Value x, Pad amounts, Value fill = {});
Value pad_axis(Value x, int axis, Dim before, Dim after, Value fill = {});

}  // namespace infer
