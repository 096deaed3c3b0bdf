#pragma once

#include "backends/gpu/code.h"
#include "ops/window.h"

namespace infer::gpu {

/// Expressions for where one tap of a window falls in an image whose channels come last.
struct Tap {
  /// `pixel` counts the positions of `result` but for its channels, and `tap` those of the window.
  /// If `is_adjoint`, it is the image over which the window slides that is the result.
  Tap(Code& code, const Window& window, const Sizes& sizes, const Shape& result, const Shape& image,
      const std::string& pixel, const std::string& tap, bool is_adjoint = false);

  /// Of a channel there, in an operand with the image's shape.
  std::string offset(Code& code, const Operand& image, const std::string& channel) const;

  std::vector<std::string> coordinates;  ///< On all the axes but the last.
  std::string is_inside;
};

}  // namespace infer::gpu
