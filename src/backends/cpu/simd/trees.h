#pragma once

#include <cstdint>
#include <span>

// The inner loops of `TreeSweeper`. Each works on one block of rows, laid side by side.
namespace infer::cpu {

constexpr int kSweptRows = 256;
/// A table may be read this many elements past its end.
constexpr int kTablePadding = 128;

/// A row whose leaf so far is `from`, and whose bin exceeds `bin`, moves on to the leaf `to`.
/// Bytes are held four times over, since a word is cheaper to broadcast.
struct SweptSplit {
  std::uint32_t column;  ///< Where its bins start.
  std::uint32_t bin;
  std::uint32_t from;
  std::uint32_t to;
};

/// For each row, how many thresholds its key exceeds, less 128. The thresholds are a complete
/// search tree of `levels` levels, laid out level by level.
void find_bins(const float* values, int rows, bool nan_goes_above, const std::int32_t* thresholds,
               int levels, std::int8_t* bins);

/// Starts every row at leaf 0, and applies the splits in turn.
void find_leaves(std::span<const SweptSplit> splits, const std::int8_t* bins, int rows,
                 std::uint8_t* leaves);

/// Adds the weight of each row's leaf to its score.
void add_leaf_weights(const std::uint8_t* leaves, int rows, std::span<const float> weights,
                      float* scores);

}  // namespace infer::cpu
