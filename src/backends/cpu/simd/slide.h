#pragma once

#include <span>

#include "backends/cpu/simd/result.h"

namespace infer::cpu {

/// One line of output pixels from a window that treats each channel on its own: a depthwise
/// convolution or a pooling. Channels are last and dense.
struct Slide {
  enum class Combine : std::uint8_t { Weighted, Sum, Max };

  /// A line of the input that the window covers.
  struct Line {
    int64_t offset;
    const float* weights;  ///< For `Weighted`: `window` rows, each `weight_step` long.
  };

  Combine combine;
  const float* image;
  std::span<const Line> lines;
  int64_t channels;
  int64_t pixel_step;
  int64_t weight_step;  ///< The channels, rounded up to whole vectors.
  int64_t input_width;
  int64_t output_width;
  int64_t window;
  int64_t stride;
  int64_t dilation;
  int64_t padding;

  Result result;
  int64_t first_row;  ///< Of the result, in which each pixel is a row.
  int64_t
      first_column;  ///< Of the result and the weights, if `image` has only some of the channels.
};

void slide_window(const Slide& slide);

}  // namespace infer::cpu
