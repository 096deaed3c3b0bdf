#include "runtime/arena_planner.h"

#include <algorithm>
#include <map>
#include <memory_resource>
#include <numeric>
#include <optional>

#include "core/checked.h"
#include "core/gaps.h"

namespace infer {
namespace {

using Blocks = std::vector<Block>;

bool is_placed(const Block& block) { return block.offset != Block::kUnplaced; }

/// The free parts of an arena that has no end.
Gaps gaps_around(Blocks taken, std::pmr::memory_resource* nodes) {
  std::ranges::sort(taken, {}, &Block::offset);
  Gaps gaps(nodes);
  int64_t start = 0;
  for (const Block& block : taken) gaps.give(std::exchange(start, block.end()), block.offset);
  gaps.give(start, INT64_MAX);
  return gaps;
}

/// Places blocks as an allocator would, with no look ahead. It is quick however many are live.
Blocks place_in_turn(Blocks blocks) {
  std::pmr::monotonic_buffer_resource nodes;
  Gaps gaps = gaps_around({blocks.begin(), std::ranges::find_if_not(blocks, is_placed)}, &nodes);
  std::pmr::multimap<int, const Block*> live(&nodes);  // By their last steps.
  for (Block& block : blocks) {
    while (!live.empty() && live.begin()->first < block.first) {
      const Block& dead = *live.extract(live.begin()).mapped();
      gaps.give(dead.offset, dead.end());
    }
    if (!is_placed(block)) block.offset = gaps.take(block.bytes).value_or(Block::kUnplaced);
    if (!is_placed(block)) fail("a size overflows: no arena has room for ", block.bytes, " bytes");
    live.emplace(block.last, &block);
  }
  return blocks;
}

/// For each block, those that are live with it.
struct Rivals {
  std::vector<std::vector<int>> of;
  size_t pairs = 0;
};

std::optional<Rivals> find_rivals(const Blocks& blocks, size_t most_pairs) {
  Rivals rivals{std::vector<std::vector<int>>(blocks.size())};
  for (int a = 0; a < std::ssize(blocks); ++a) {
    for (int b = a + 1; b < std::ssize(blocks) && blocks[b].first <= blocks[a].last; ++b) {
      if (++rivals.pairs > most_pairs) return std::nullopt;
      rivals.of[a].push_back(b);
      rivals.of[b].push_back(a);
    }
  }
  return rivals;
}

/// Puts each block, in this order, as low as its rivals allow.
Blocks place_lowest(Blocks blocks, const Rivals& rivals, std::span<const int> order) {
  Blocks obstacles;
  for (const int index : order) {
    obstacles.clear();
    for (const int rival : rivals.of[index]) {
      if (is_placed(blocks[rival])) obstacles.push_back(blocks[rival]);
    }
    std::ranges::sort(obstacles, {}, &Block::offset);
    Block& block = blocks[index];
    block.offset = 0;
    for (const Block& obstacle : obstacles) {
      if (block.end() <= obstacle.offset) break;
      block.offset = std::max(block.offset, obstacle.end());
      checked_add(block.offset, block.bytes);
    }
  }
  return blocks;
}

}  // namespace

int64_t peak_live_bytes(std::span<const Block> blocks) {
  std::vector<int64_t> live(1);
  for (const Block& block : blocks) {
    live.resize(std::max<size_t>(live.size(), block.last + 2));
    live[block.first] = checked_add(live[block.first], block.bytes);
    live[block.last + 1] = checked_add(live[block.last + 1], -block.bytes);
  }
  std::partial_sum(live.begin(), live.end(), live.begin(), checked_add);
  return std::ranges::max(live);
}

int64_t arena_size(std::span<const Block> blocks) {
  return blocks.empty() ? 0 : std::ranges::max(blocks, {}, &Block::end).end();
}

std::vector<Block> place_blocks(std::vector<Block> blocks) {
  constexpr int64_t kWasteOneIn = 50;
  constexpr size_t kMostAttempts = 32;
  constexpr size_t kWorkForBlock = 256;  // In pairs of rivals, over all attempts.
  const int64_t peak = peak_live_bytes(blocks);
  Blocks best = place_in_turn(blocks);
  const auto is_tight = [&] { return arena_size(best) - peak <= peak / kWasteOneIn; };
  const size_t work = kWorkForBlock * blocks.size();
  const auto rivals = is_tight() ? std::nullopt : find_rivals(blocks, work);
  if (!rivals) return best;

  // The largest go first, and after each attempt so does the block that stuck out furthest.
  std::vector<int> order(blocks.size() - std::ranges::count_if(blocks, is_placed));
  std::iota(order.begin(), order.end(), blocks.size() - order.size());
  std::ranges::stable_sort(order, std::greater{}, [&](int index) { return blocks[index].bytes; });
  for (size_t attempts = 1; attempts <= kMostAttempts && attempts * rivals->pairs <= work &&
                            !order.empty() && !is_tight();
       ++attempts) {
    Blocks tried = place_lowest(blocks, *rivals, order);
    const auto highest = std::ranges::max_element(order, {}, [&](int i) { return tried[i].end(); });
    std::rotate(order.begin(), highest, highest + 1);
    if (arena_size(tried) < arena_size(best)) best = std::move(tried);
  }
  return best;
}

}  // namespace infer
