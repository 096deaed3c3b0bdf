#pragma once

#include "backends/cpu/host_memory.h"
#include "backends/cpu/packed_matrix.h"
#include "backends/cpu/simd/result.h"
#include "ops/window.h"

namespace infer::cpu {

/// A 3x3 convolution by Winograd's F(4x4, 3x3), with a quarter of the multiplications.
///
/// The filters are transformed as they are needed, a cache-sized piece at a time, from the panels
/// that the direct method uses. Storing them transformed would take four times the memory, and
/// reading them from there would take about as long.
class Winograd {
 public:
  /// Whether it applies, and should be faster than the direct method.
  static bool pays(const Window& window, const Strided& image, const Shape& output);

  Winograd(const Threads& threads, const Strided& image, const Shape& output, int64_t pad_top,
           int64_t pad_left, const PackedMatrix& filters);

  size_t scratch_bytes() const { return scratch_.bytes(); }
  void run(const Frame& frame, const Result& result) const;

 private:
  struct TilePlace {
    int64_t image;
    int64_t top;
    int64_t left;
  };

  TilePlace place_of(int64_t tile) const;
  int64_t first_tile(int64_t block) const { return tiles_ * block / blocks_; }
  void transform_tile(const float* input, int64_t tile, float* to) const;
  void multiply_block(const Frame& frame, const float* inputs, int64_t block, int64_t panel,
                      const Result& result, int worker) const;

  Threads threads_;
  Strided image_;
  Shape output_;
  int64_t pad_top_;
  int64_t pad_left_;
  const PackedMatrix& filters_;

  int64_t tiles_;
  int64_t blocks_;      // Of tiles that share one transforming of the filters.
  int64_t block_rows_;  // Odd, so that planes do not fall into the same cache sets.
  int64_t chunk_;       // The input channels whose filters are transformed at once.
  Shape row_offsets_;

  Scratch scratch_;
  Scratch::Part inputs_;    // chunk, plane, tile, channel
  Scratch::Part factors_;   // plane, channel, column
  Scratch::Part products_;  // plane, tile, column
};

}  // namespace infer::cpu
