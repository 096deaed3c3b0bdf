#pragma once

#include "ops/window.h"

namespace infer {

/// The largest element, or the sum, of each window. Padding takes no part. An average is a sum
/// divided by counts, which depend on shapes alone.
struct Pool {
  enum class Kind : std::uint8_t { Max, Sum };

  static constexpr std::string_view kName = "Pool";
  auto fields() const { return std::tie(window, kind); }
  std::string_view name() const { return kind == Kind::Max ? "MaxPool" : "SumPool"; }
  Facts infer(Inputs inputs) const;
  std::optional<AxisLinks> along(Inputs inputs, int axis) const;
  void evaluate(const Evaluation& call) const;
  Value gradient(const Backward& back) const;
  Dim flops(Inputs inputs, const Facts& outputs) const;

  Window window;
  Kind kind;
};

}  // namespace infer
