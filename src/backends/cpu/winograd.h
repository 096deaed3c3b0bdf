#pragma once

#include "backends/cpu/host_memory.h"
#include "backends/cpu/packed_matrix.h"
#include "backends/cpu/upcoming.h"
#include "backends/cpu/winograd_tiles.h"

namespace infer::cpu {

/// A convolution of stride 1 by Winograd's method, which makes a tile of results from a few
/// products: 36 in place of 144 for a square, and 8 in place of 18 or 20 for a line.
///
/// The filters are transformed as they are needed, a cache-sized piece at a time, from the panels
/// that the direct method uses. Storing them transformed would take four times the memory, and
/// reading them from there would take about as long.
class Winograd {
 public:
  /// Nothing, unless it applies and should be faster than the direct method.
  static std::optional<Winograd> plan(const Threads& threads, const Window& window,
                                      const BoundOperands& operands, const PackedMatrix& filters);

  size_t scratch_bytes() const { return scratch_.bytes(); }
  void run(const Frame& frame, const Result& result) const;

 private:
  /// Some channels of one part of the window.
  struct Piece {
    WinogradTiles::Part part;
    int64_t first_channel;
    int64_t channels;
    int64_t position;  // In its chunk.
  };
  /// The pieces whose filters are transformed at once.
  using Chunk = std::vector<Piece>;

  /// Some columns of one panel.
  struct Strip {
    int64_t panel = 0;
    int64_t first = 0;
    int64_t width = 0;  // A whole number of vectors.
  };

  Winograd(const Threads& threads, WinogradTiles tiles, int64_t channels,
           const PackedMatrix& filters);
  /// Chooses how to multiply. Returns false if the direct method would be faster.
  bool choose_method(int64_t pixels);
  void divide_work();
  void cut_strips(int64_t shares);

  int64_t first_tile(int64_t block) const { return tiles_.count() * block / blocks_; }
  const Strip& after(const Strip& strip) const {
    return strips_[(&strip - strips_.data() + 1) % strips_.size()];
  }
  int64_t columns_in(const Strip& strip) const {
    return std::min(strip.width, filters_->panels().columns_in(strip.panel) - strip.first);
  }
  FilterPatch filter_patch(const Piece& piece, const Strip& strip) const;
  void transform_tile(const float* input, const WinogradTiles::Place& place, float* to) const;
  /// A strip's share of what this block will write, and of what the next one will read.
  Upcoming upcoming_images(const Frame& frame, const Result& result, int64_t block,
                           int64_t strip) const;
  void multiply_block(const Frame& frame, int64_t tiles, const Strip& strip, int worker,
                      Upcoming upcoming) const;
  void multiply_in_registers(const Frame& frame, int64_t tiles, const Strip& strip,
                             int worker) const;
  void finish_block(const float* products, int64_t block, const Strip& strip,
                    const Result& result) const;

  Threads threads_;
  WinogradTiles tiles_;
  int64_t planes_;
  const PackedMatrix* filters_;
  int64_t channels_;        // Of one group.
  int64_t depth_;           // The channels of all parts.
  int64_t blocks_;          // Of tiles that share one transforming of the filters.
  int64_t block_rows_ = 0;  // Odd, so that planes do not fall into the same cache sets.
  int64_t chunk_depth_ = 0;
  bool uses_registers_ = false;  // For the transformed filters, in place of `factors_`.
  bool streams_images_ = false;  // Whether to fetch those ahead, as the filters stay in the cache.
  /// Whether its products may be narrow ones. Their sums depend on their width, so that is never
  /// cut.
  bool is_narrow_ = false;
  std::vector<Chunk> chunks_;
  std::vector<Strip> strips_;
  Shape row_offsets_;

  Scratch scratch_;
  Scratch::Part inputs_;    // chunk, plane, tile, depth
  Scratch::Part factors_;   // plane, depth, column
  Scratch::Part products_;  // plane, tile, column
};

}  // namespace infer::cpu
