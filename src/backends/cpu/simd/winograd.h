#pragma once

#include <array>

#include "backends/cpu/simd/result.h"

// The transforms of Winograd's convolution. Transformed values lie in planes, `plane_step` apart.
namespace infer::cpu {

/// A tile is a square of 4x4 results for 3x3 taps, from 6x6 pixels; or else a line of 6, 5 or 4
/// results for 3, 4 or 5 taps, from 8 pixels.
struct TileForm {
  int points() const { return is_square ? 6 : 8; }
  int planes() const { return is_square ? 36 : 8; }
  int all_taps() const { return is_square ? taps * taps : taps; }
  int side() const { return points() + 1 - taps; }

  bool is_square;
  int taps;
};

/// The pixels of one tile, in a channels-last image.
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

/// The taps of one tile's filters, in a panel. A tap beyond the window is null.
struct FilterPatch {
  TileForm form;
  DType dtype;
  int64_t step;  ///< From one channel to the next.
  std::array<const void*, 9> taps;
};

/// The columns are a whole number of vectors, and lie dense in the planes.
void transform_filters(const FilterPatch& patch, int64_t channels, int64_t columns, float* to,
                       int64_t plane_step);

/// The products of four tiles with some channels of one panel of 3x3 filters. For so few
/// tiles, storing the transformed filters would take longer than using them.
struct FewTiles {
  static constexpr int kTiles = 4;
  static constexpr int64_t kChannels = 128;  ///< From one tile's inputs to the next one's.

  DType dtype;
  const void* taps;
  int64_t tap_step;
  int64_t step;     ///< Of the panel.
  int64_t columns;  ///< A whole number of vectors, and the step of the products.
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

/// The pixels of one tile that lie inside the result. Each pixel is a row of it.
struct OutputPatch {
  struct Span {
    int64_t row_step;
    int64_t count;
  };

  TileForm form;
  int64_t first_row;
  Span down;
  Span across;
};

void transform_output(const float* from, int64_t plane_step, const OutputPatch& patch,
                      const Result& result, int64_t first_column, int64_t columns);

}  // namespace infer::cpu
