#pragma once

#include "core/graph.h"

namespace infer {

/// Each position of a resized axis, as a weighted sum of `taps` positions of the old one.
struct Resampling {
  int64_t taps = 0;
  std::span<int64_t> sources;  ///< `taps` for each new position.
  std::span<double> weights;
  std::array<Tensor, 2> memory;  ///< Of those two.
  /// For each new position, whether it lies outside the image and takes a fixed value instead.
  std::vector<bool> is_outside;
};

/// Gives one axis a new length by interpolation. Resizing an image is one of these for each axis.
struct Resize {
  enum class Method : std::uint8_t { Floor, Ceil, RoundDown, RoundUp, Linear, Cubic };
  /// Where a new position lies on the old axis. The names are ONNX's.
  enum class Mapping : std::uint8_t {
    HalfPixel,
    HalfPixelSymmetric,
    PytorchHalfPixel,
    AlignCorners,
    Asymmetric,
    TfHalfPixelForNn,
    TfCropAndResize,
  };

  static constexpr std::string_view kName = "Resize";
  static constexpr bool kIsLinewise = true;
  auto fields() const {
    return std::tie(axis, length, scale, method, mapping, cubic_a, excludes_outside, antialias,
                    crop_start, crop_end, outside_value);
  }
  Facts infer(Inputs inputs) const;
  void evaluate(const Evaluation& call) const;
  Value gradient(const Backward& back) const;
  static Dim flops(Inputs /*inputs*/, const Facts& outputs) { return product(outputs[0].shape); }

  Resampling resampling(int64_t old_length, int64_t new_length) const;

  int axis = 0;
  Dim length = 0;
  std::optional<double> scale = {};  ///< If absent, the ratio of the lengths.
  Method method = Method::RoundDown;
  Mapping mapping = Mapping::HalfPixel;
  double cubic_a = -0.75;
  bool excludes_outside = false;
  bool antialias = false;
  double crop_start = 0;
  double crop_end = 1;
  double outside_value = 0;
};

}  // namespace infer
