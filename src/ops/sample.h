#pragma once

#include "ops/ranges.h"

// Operators that read float images between their pixels. Images have their channels last, so the
// weights of a point are worked out once, and applied to whole vectors.
namespace infer {

/// Interpolates at arbitrary points.
///
///     images  batch x spatial axes x channels
///     points  batch x points x coordinates       the last spatial axis comes first: x, then y
///     result  batch x points x channels
struct Sample {
  static constexpr int kMostAxes = 4;

  enum class Method : std::uint8_t { Nearest, Linear, Cubic };
  /// What lies beyond the image.
  enum class Outside : std::uint8_t { Zeros, Edge, Reflection };
  /// Coordinates are in pixels, or run from -1 to 1 between the outer edges or the outer centres.
  enum class Scale : std::uint8_t { Pixels, Edges, Centres };

  static constexpr std::string_view kName = "Sample";
  auto fields() const { return std::tie(method, outside, scale); }
  static Facts infer(Inputs inputs);
  void evaluate(const Evaluation& call, const ForRanges& for_ranges = in_turn) const;

  Method method = Method::Linear;
  Outside outside = Outside::Zeros;
  Scale scale = Scale::Pixels;
};

/// Divides each region into a grid of bins, and sums up each bin in one pixel.
///
///     images   batch x height x width x channels
///     regions  regions x 4                       left, top, right, bottom
///     owners   regions                           int64 positions in the batch
///     result   regions x rows x columns x channels
struct RegionPool {
  enum class Method : std::uint8_t {
    MeanOfSamples,  ///< Of bilinear samples.
    MaxOfTerms,     ///< Of the weighted terms of those samples, as ONNX's RoiAlign has it.
    MaxOfPixels,    ///< Of the pixels that a bin touches, once the region is rounded.
  };

  static constexpr std::string_view kName = "RegionPool";
  auto fields() const { return std::tie(method, rows, columns, samples, least_size); }
  Facts infer(Inputs inputs) const;
  void evaluate(const Evaluation& call, const ForRanges& for_ranges = in_turn) const;

  Method method;
  int64_t rows;
  int64_t columns;
  int64_t samples = 0;    ///< On each axis of a bin. Zero means one for each pixel.
  double least_size = 0;  ///< A region is stretched to this, unless it is zero.
};

}  // namespace infer
