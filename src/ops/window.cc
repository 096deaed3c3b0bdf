#include "ops/window.h"

namespace infer {

Dim WindowAxis::count(Dim length) const {
  const Dim padded = length + pad_before + pad_after;
  if (ask_less(padded, reach())) {
    fail("a window that spans ", reach(), " does not fit an axis of size ", length.hint());
  }
  return floor_div(padded - reach(), stride) + 1;
}

Shape Window::sizes() const {
  Shape result;
  for (const WindowAxis& axis : axes) result.push_back(axis.size);
  return result;
}

void Window::check(const Dims& input) const {
  if (std::ssize(input) != rank()) {
    fail("a window over ", axes.size(), " axes needs an input with ", rank(), ", not ", input);
  }
  const auto is_in_range = [](int64_t setting) {
    return 1 <= setting && setting <= limits::kWindow;
  };
  for (const WindowAxis& axis : axes) {
    if (!is_in_range(axis.size) || !is_in_range(axis.stride) || !is_in_range(axis.dilation) ||
        !is_in_range(volume(sizes()))) {
      fail("a window's size, stride and dilation must be from 1 to ", limits::kWindow);
    }
    if (std::max(axis.pad_before.hint(), axis.pad_after.hint()) > limits::kWindow) {
      fail("a window's padding cannot exceed ", limits::kWindow);
    }
    if (ask_less(axis.pad_before, 0) || ask_less(axis.pad_after, 0)) {
      fail("a window's padding cannot be negative");
    }
  }
}

Dims Window::slide(const Dims& input, Dim channels) const {
  check(input);
  Dims shape = input;
  shape[channel_axis()] = channels;
  for (int i = 0; i < std::ssize(axes); ++i) {
    shape[spatial_axis(i)] = axes[i].count(input[spatial_axis(i)]);
  }
  return shape;
}

Tensor Window::channels_first(const Tensor& image) const {
  const Permutation order = Permutation::move(rank(), channel_axis(), 1);
  return image.view(order(image.shape()), order(image.strides()));
}

}  // namespace infer
