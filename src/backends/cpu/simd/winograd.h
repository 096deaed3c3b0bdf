#pragma once

#include "backends/cpu/simd/result.h"

// The transforms of Winograd's F(4x4, 3x3). Each turns a small square of vectors into another, of
// which the one that is 6 by 6 lies in 36 planes, `plane_step` apart.
namespace infer::cpu {

/// A 6 by 6 patch of a channels-last image, which may hang over its edges.
struct InputPatch {
  const float* image;
  int64_t row_step;
  int64_t pixel_step;
  int64_t height;
  int64_t width;
  int64_t top;
  int64_t left;
};

/// Writes whole vectors.
void transform_input(const InputPatch& patch, int64_t channels, float* to, int64_t plane_step);

/// Transforms `count` floats, a whole number of vectors, from each of nine taps.
void transform_filters(const float* taps, int64_t tap_step, int64_t count, float* to,
                       int64_t plane_step);

/// Up to 4 by 4 pixels of one panel of the result, in which each pixel is a row.
struct OutputPatch {
  Result result;
  int64_t first_row;
  int64_t image_width;
  int64_t height;
  int64_t width;
  int64_t first_column;
  int64_t columns;
};

void transform_output(const float* from, int64_t plane_step, const OutputPatch& patch);

}  // namespace infer::cpu
