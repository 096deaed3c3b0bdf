#include "backends/gpu/taps.h"

namespace infer::gpu {

Tap::Tap(Code& code, const Window& window, const Sizes& sizes, const Shape& result,
         const Shape& image, const std::string& pixel, const std::string& tap, bool is_adjoint)
    : coordinates(code.coordinates(pixel, {result.begin(), result.end() - 1})), is_inside("(true") {
  // The window's sizes are few, and dividing by a constant is cheap.
  int64_t later_taps = volume(window.sizes());
  for (size_t axis = 1; axis < coordinates.size(); ++axis) {
    const WindowAxis& slide = window.axes[axis - 1];
    later_taps /= slide.size;
    code.reach(checked_add(checked_mul(result[axis], slide.stride), slide.reach()));
    const std::string shift =
        cat("((", tap, ") / ", later_taps, " % ", slide.size, " * ", code.number(slide.dilation),
            " - ", code.number(sizes(slide.pad_before)), ')');
    const std::string stride = code.number(slide.stride);
    std::string& at = coordinates[axis];
    if (is_adjoint) {
      is_inside += cat(" & ((", at, " - ", shift, ") % ", stride, " == 0)");
      at = cat("((", at, " - ", shift, ") / ", stride, ')');
    } else {
      at = cat('(', at, " * ", stride, " + ", shift, ')');
    }
    // With no short circuit, the compiler can take the divisions out of loops.
    is_inside += cat(" & (", at, " >= 0) & (", at, " < ", code.number(image[axis]), ')');
  }
  is_inside += ')';
}

std::string Tap::offset(Code& code, const Operand& image, const std::string& channel) const {
  std::string sum = code.offset(channel, image, -1);
  for (int axis = 0; axis < std::ssize(coordinates); ++axis) {
    sum += cat(" + ", code.offset(coordinates[axis], image, axis));
  }
  return sum;
}

}  // namespace infer::gpu
