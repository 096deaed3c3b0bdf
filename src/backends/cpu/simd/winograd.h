#pragma once

#include <array>

#include "backends/cpu/simd/result.h"

// The transforms of Winograd's F(4, 3), along a line or over a square. Transformed values lie in 6
// or 36 planes, `plane_step` apart.
namespace infer::cpu {

/// Six pixels of a channels-last image, or six lines of six.
struct InputPatch {
  /// Of its pixels along one axis, those from `first` up to `last` are inside the image.
  struct Span {
    int64_t step;
    int64_t first;
    int64_t last;
  };

  bool is_square;
  const float* image;
  int64_t offset;  ///< Of its first pixel, which may be outside.
  Span down;
  Span across;
};

void transform_input(const InputPatch& patch, int64_t channels, float* to, int64_t plane_step);

/// Three taps of packed filters, or three lines of three. A tap beyond the window is null.
struct FilterPatch {
  bool is_square;
  DType dtype;
  std::array<const void*, 9> taps;
};

/// Transforms `count` elements of each tap, a whole number of vectors.
void transform_filters(const FilterPatch& patch, int64_t count, float* to, int64_t plane_step);

/// The products of four tiles with some channels of one panel of 3x3 filters. For so few
/// tiles, storing the transformed filters would take longer than using them.
struct FewTiles {
  static constexpr int kTiles = 4;
  static constexpr int64_t kChannels = 128;  ///< From one tile's inputs to the next one's.

  DType dtype;
  const void* taps;
  int64_t tap_step;
  int64_t step;  ///< The columns of the panel, and of the products.
  int64_t channels;
  const float* inputs;
  int64_t input_plane_step;
  float* products;
  int64_t product_plane_step;
  bool accumulates;
  const void* upcoming;  ///< The next call's `taps`.
};

void multiply_few_tiles(const FewTiles& few);
bool has_registers_for_few_tiles();

/// Up to four pixels, or four lines of four, of one panel of the result. Each pixel is a row of it.
struct OutputPatch {
  struct Span {
    int64_t row_step;
    int64_t count;
  };

  bool is_square;
  Result result;
  int64_t first_row;
  Span down;
  Span across;
  int64_t first_column;
  int64_t columns;
};

void transform_output(const float* from, int64_t plane_step, const OutputPatch& patch);

}  // namespace infer::cpu
