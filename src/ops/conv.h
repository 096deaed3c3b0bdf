#pragma once

#include "ops/window.h"

namespace infer {

/// Convolves images with filters of shape outputs x (channels / groups) x window, whichever way the
/// images are laid out. A bias is an `Add` after it.
struct Conv {
  static constexpr std::string_view kName = "Conv";
  auto fields() const { return std::tie(window, groups); }
  Facts infer(Inputs inputs) const;
  static std::optional<AxisLinks> along(Inputs inputs, int axis);
  void evaluate(const Evaluation& call) const;
  Value gradient(const Backward& back) const;
  static Dim flops(Inputs inputs, const Facts& outputs);

  Window window;
  int64_t groups = 1;
};

/// The adjoint of the `Conv` with the same window and filters, which are therefore of shape
/// channels x (outputs / groups) x window. `extra` lengthens each spatial axis at its end.
struct ConvTranspose {
  static constexpr std::string_view kName = "ConvTranspose";
  auto fields() const { return std::tie(window, groups, extra); }
  Facts infer(Inputs inputs) const;
  void evaluate(const Evaluation& call) const;
  Value gradient(const Backward& back) const;
  static Dim flops(Inputs inputs, const Facts& outputs);

  Window window;
  int64_t groups = 1;
  Dims extra;
};

}  // namespace infer
