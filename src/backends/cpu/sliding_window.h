#pragma once

#include "backends/cpu/simd/slide.h"
#include "ops/window.h"

namespace infer::cpu {

/// A channels-last depthwise convolution or pooling, ready to be turned into `Slide`s.
class SlidingWindow {
 public:
  using Lines = std::vector<std::vector<Slide::Line>>;

  /// `filters` is null for a pooling.
  static bool accepts(const Op& op, Value filters);
  SlidingWindow(const Op& op, Value filters);

  const Window& window() const { return window_; }
  bool has_filters() const { return filters_ != nullptr; }

  /// All that is the same for every line, given a dense input.
  Slide settings(const Shape& input, const Shape& output, const Sizes& sizes) const;
  /// For each line of an output image, the lines of the input that its windows cover. Their offsets
  /// count lines, for the caller to turn into its own addresses.
  Lines list_lines(const Shape& input, const Shape& output, const Sizes& sizes) const;

 private:
  struct TapRows;

  Window window_;
  Slide::Combine combine_ = Slide::Combine::Weighted;
  std::shared_ptr<const TapRows> filters_;
};

}  // namespace infer::cpu
