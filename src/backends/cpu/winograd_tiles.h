#pragma once

#include "backends/cpu/simd/winograd.h"
#include "ops/window.h"

namespace infer::cpu {

/// How the results of a convolution of stride 1 fall into Winograd's tiles, and its window into
/// parts that a tile can take. A dilated window works on every so many pixels.
class WinogradTiles {
 public:
  static constexpr int kAxes = 3;

  /// The first pixel of a tile along one axis, and which of the interleaved sequences it is in.
  struct Position {
    int64_t phase;
    int64_t pixel;
  };
  struct Place {
    int64_t image;
    std::array<Position, kAxes> along;
  };
  /// The first tap of a part of the window, along each axis.
  using Part = std::array<int64_t, kAxes>;

  static bool can_serve(const Window& window);
  WinogradTiles(const Window& window, const Strided& image, const Shape& output,
                const Sizes& sizes);

  const TileForm& form() const { return form_; }
  int64_t count() const { return count_; }
  const std::vector<Part>& parts() const { return parts_; }
  /// The number in the whole window of one of a part's taps. Nothing, if it lies beyond.
  std::optional<int64_t> tap_of(const Part& part, int tap) const;

  Place place_of(int64_t tile) const;
  void advance(Place& place) const;
  InputPatch input_patch(const float* images, const Place& place, const Part& part) const;
  OutputPatch output_patch(const Place& place) const;

 private:
  /// Unless it is transformed, its tiles are single pixels and its parts are single taps.
  struct Axis {
    int64_t tiles() const;
    int64_t parts() const { return ceil_div(window, taps); }

    int64_t window = 1;
    int64_t dilation = 1;
    int64_t padding = 0;
    int64_t input_length = 1;
    int64_t input_step = 0;
    int64_t output_length = 1;
    int64_t output_step = 0;  // In rows of the result.
    int64_t taps = 1;         // In a part.
    int64_t side = 1;         // The results in a tile.
  };

  static constexpr int kDown = kAxes - 2;
  static constexpr int kAcross = kAxes - 1;

  void take_form(TileForm form);

  std::array<Axis, kAxes> axes_;  // Those whose window is 1 come first.
  TileForm form_{};
  int64_t input_image_step_;
  int64_t output_image_step_;
  int64_t count_;
  std::vector<Part> parts_;
};

}  // namespace infer::cpu
