#pragma once

#include <cstdint>
#include <span>
#include <vector>

// Gives blocks of memory their offsets in an arena, so that those which are live together lie
// apart.
namespace infer {

constexpr std::int64_t kBlockAlignment = 256;  // What GPU libraries assume.

struct Block {
  static constexpr std::int64_t kUnplaced = -1;

  std::int64_t end() const { return offset + bytes; }

  std::int64_t bytes;  ///< A positive multiple of the alignment.
  int first;           ///< It is live from this step...
  int last;            ///< ...to this one.
  std::int64_t offset = kUnplaced;
};

std::int64_t peak_live_bytes(std::span<const Block> blocks);

/// An offset for each block, in an arena that is little larger than the most bytes that are live at
/// once. The blocks are in the order of their first steps. Those that have an offset keep it, and
/// must come first, and be live from step 0.
std::vector<Block> place_blocks(std::vector<Block> blocks);

/// Where the highest of these placed blocks ends.
std::int64_t arena_size(std::span<const Block> blocks);

}  // namespace infer
