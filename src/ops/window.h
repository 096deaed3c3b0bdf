#pragma once

#include "core/graph.h"

namespace infer {

/// How a window slides along one axis.
struct WindowAxis {
  auto fields() const { return std::tie(size, stride, dilation, pad_before, pad_after); }
  /// The distance from its first position to just past its last.
  int64_t reach() const { return checked_add(checked_mul(size - 1, dilation), 1); }
  /// Whether it takes each position as it is.
  bool is_point() const { return size == 1 && stride == 1 && pad_before == 0 && pad_after == 0; }
  /// How many windows fit along an input of this length.
  Dim count(Dim length) const;

  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  Dim pad_before = 0;
  Dim pad_after = 0;
};

/// A window over the spatial axes of a batch of images with any number of such axes.
struct Window {
  auto fields() const { return std::tie(axes, channels_last); }

  int rank() const { return static_cast<int>(axes.size()) + 2; }
  int channel_axis() const { return channels_last ? rank() - 1 : 1; }
  int spatial_axis(int index) const { return index + (channels_last ? 1 : 2); }
  Shape sizes() const;
  /// Checks the window, and that it fits an input of this shape.
  void check(const Dims& input) const;
  /// The shape of the result of sliding it over an input.
  Dims slide(const Dims& input, Dim channels) const;

  /// A strided view of an input or an output, in the order batch, channels, spatial axes.
  Tensor channels_first(const Tensor& image) const;

  /// Calls `visit(tap, offset)` for each position of the window at `position` that lies inside
  /// an image with these spatial lengths and strides. Taps are numbered in row-major order.
  template <class Visit>
  void for_each_tap(std::span<const int64_t> position, std::span<const int64_t> lengths,
                    std::span<const int64_t> strides, const Sizes& values,
                    const Visit& visit) const {
    const Shape window = sizes();
    Shape tap(axes.size());
    int64_t number = 0;
    do {
      int64_t offset = 0;
      bool is_inside = true;
      for (size_t i = 0; i < axes.size(); ++i) {
        const int64_t at =
            position[i] * axes[i].stride + tap[i] * axes[i].dilation - values(axes[i].pad_before);
        is_inside = is_inside && at >= 0 && at < lengths[i];
        if (is_inside) offset += at * strides[i];
      }
      if (is_inside) visit(number, offset);
      ++number;
    } while (next_index(tap, window));
  }

  std::vector<WindowAxis> axes;
  bool channels_last = false;
};

/// The entries for the spatial axes, from something in channels-first order.
inline std::span<const int64_t> spatial(const Shape& per_axis) {
  return std::span(per_axis).subspan(2);
}

}  // namespace infer
