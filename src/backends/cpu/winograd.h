#pragma once

#include "backends/cpu/host_memory.h"
#include "backends/cpu/packed_matrix.h"
#include "backends/cpu/simd/winograd.h"
#include "ops/window.h"

namespace infer::cpu {

/// A convolution of stride 1 by Winograd's F(4, 3), which makes four outputs from six products
/// where twelve would be needed: along one axis, or along both of two. A longer window is the sum
/// of windows of three taps, and a dilated one works on every so many pixels.
///
/// The filters are transformed as they are needed, a cache-sized piece at a time, from the panels
/// that the direct method uses. Storing them transformed would take four times the memory, and
/// reading them from there would take about as long.
class Winograd {
 public:
  static bool applies_to(const Window& window);
  /// Nothing, unless it applies and should be faster than the direct method.
  static std::optional<Winograd> plan(const Threads& threads, const Window& window,
                                      const BoundOperands& operands, const PackedMatrix& filters);

  size_t scratch_bytes() const { return scratch_.bytes(); }
  void run(const Frame& frame, const Result& result) const;

 private:
  /// An axis whose window is 1 is not transformed, and its tiles are single pixels.
  struct Axis {
    int64_t side() const { return window > 1 ? 4 : 1; }
    int64_t parts() const { return ceil_div(window, 3); }
    int64_t tiles() const;

    int64_t window = 1;
    int64_t dilation = 1;
    int64_t padding = 0;
    int64_t input_length = 1;
    int64_t input_step = 0;
    int64_t output_length = 1;
    int64_t output_step = 0;  // In rows of the result.
  };

  /// Some channels of one three-tap part of the window.
  struct Piece {
    int64_t first_tap_down;
    int64_t first_tap_across;
    int64_t first_channel;
    int64_t channels;
    int64_t position;  // In its chunk.
  };
  /// The pieces whose filters are transformed at once.
  using Chunk = std::vector<Piece>;

  /// The first pixel of a tile along one axis, and which of the interleaved sequences it is in.
  struct Position {
    Position(const Axis& axis, int64_t tile);
    /// Returns false on going back to the start.
    bool advance(const Axis& axis);

    int64_t phase;
    int64_t pixel;
  };

  struct Place {
    int64_t image;
    Position down;
    Position across;
  };

  Winograd(const Threads& threads, const Strided& image, Axis down, Axis across,
           const PackedMatrix& filters);
  bool is_square() const { return down_.window > 1; }
  /// Chooses how to multiply. Returns false if the direct method would be faster.
  bool choose_method();
  void divide_work();

  Place place_of(int64_t tile) const;
  void advance(Place& place) const;
  int64_t first_tile(int64_t block) const { return tiles_ * block / blocks_; }
  FilterPatch filter_patch(const Piece& piece, int64_t panel) const;
  void transform_tile(const float* input, const Place& place, float* to) const;
  void multiply_block(const Frame& frame, int64_t tiles, int64_t panel, int worker) const;
  void multiply_in_registers(const Frame& frame, int64_t tiles, int64_t panel, int worker) const;
  void finish_block(const float* products, int64_t block, int64_t panel,
                    const Result& result) const;

  Threads threads_;
  Axis down_;
  Axis across_;
  const PackedMatrix* filters_;
  int64_t channels_;
  int64_t image_step_;
  int64_t planes_;
  int64_t depth_;  // The channels of all parts.
  int64_t tiles_;
  int64_t blocks_;          // Of tiles that share one transforming of the filters.
  int64_t block_rows_ = 0;  // Odd, so that planes do not fall into the same cache sets.
  int64_t chunk_depth_ = 0;
  bool uses_registers_ = false;  // For the transformed filters, in place of `factors_`.
  std::vector<Chunk> chunks_;
  Shape row_offsets_;

  Scratch scratch_;
  Scratch::Part inputs_;    // chunk, plane, tile, depth
  Scratch::Part factors_;   // plane, depth, column
  Scratch::Part products_;  // plane, tile, column
};

}  // namespace infer::cpu
