#include "backends/cpu/tree_sweeper.h"

#include <map>

namespace infer::cpu {
namespace {

constexpr size_t kByteValues = 256;
/// Tables with more entries than this for each vote are mostly zeros, and not worth reading.
constexpr size_t kMostEntriesPerVote = 16;

std::uint32_t four_times(size_t byte) { return static_cast<std::uint8_t>(byte) * 0x01010101U; }

}  // namespace

std::optional<TreeSweeper> TreeSweeper::make(const Forest& forest) {
  TreeSweeper sweeper;
  sweeper.targets_ = forest.targets;
  std::vector<Test> tests;
  tests.reserve(forest.splits.size());
  sweeper.splits_.reserve(forest.splits.size());
  for (const Forest::Branch root : forest.roots) {
    std::vector<Forest::Branch> leaves;
    if (!sweeper.add_splits(forest, root, 0, leaves, tests) ||
        !sweeper.add_tables(forest, leaves)) {
      return std::nullopt;
    }
  }
  sweeper.add_columns(std::move(tests));
  sweeper.thresholds_.resize(sweeper.thresholds_.size() + kTablePadding);
  sweeper.weights_.resize(sweeper.weights_.size() + kTablePadding);
  return sweeper;
}

/// Lists the splits from the top, lower branch first. A subtree that is shared is listed again.
bool TreeSweeper::add_splits(const Forest& forest, Forest::Branch branch, size_t depth,
                             std::vector<Forest::Branch>& leaves, std::vector<Test>& tests) {
  if (leaves.size() == kByteValues || depth == kByteValues) return false;
  if (Forest::is_leaf(branch)) {
    leaves.push_back(branch);
    return true;
  }
  const Forest::Split& split = forest.splits[branch];
  const auto number = static_cast<std::uint32_t>(splits_.size());
  tests.push_back({KeySource::of(split), threshold_key<float>(split), number});
  splits_.push_back({.from = four_times(leaves.size())});
  if (!add_splits(forest, split.below, depth + 1, leaves, tests)) return false;
  splits_[number].to = four_times(leaves.size());
  return add_splits(forest, split.above, depth + 1, leaves, tests);
}

bool TreeSweeper::add_tables(const Forest& forest, std::span<const Forest::Branch> leaves) {
  std::map<int64_t, size_t> first_weights;
  size_t votes = 0;
  for (size_t leaf = 0; leaf < leaves.size(); ++leaf) {
    for (const auto& [target, weight] : forest.votes_of(leaves[leaf])) {
      const auto [table, is_new] = first_weights.try_emplace(target, weights_.size());
      if (is_new) {
        tables_.push_back({target, weights_.size()});
        weights_.resize(weights_.size() + leaves.size());
      }
      weights_[table->second + leaf] += static_cast<float>(weight);
      ++votes;
    }
  }
  trees_.push_back({leaves.size() - 1, first_weights.size()});
  return first_weights.size() * leaves.size() <= kMostEntriesPerVote * (votes + leaves.size());
}

void TreeSweeper::add_columns(std::vector<Test> tests) {
  std::ranges::sort(tests, {}, [](const Test& test) {
    return static_cast<std::uint64_t>(test.source.number()) * (int64_t{1} << 32) +
           (int64_t{test.threshold} - std::numeric_limits<std::int32_t>::min());
  });
  for (auto test = tests.begin(); test != tests.end();) {
    const KeySource source = test->source;
    std::vector<std::int32_t> sorted;
    for (; test != tests.end() && test->source.number() == source.number(); ++test) {
      if (sorted.empty() || sorted.back() != test->threshold) {
        if (sorted.size() == kByteValues - 1) break;
        sorted.push_back(test->threshold);
      }
      splits_[test->split].column = columns_.size() * kSweptRows;
      splits_[test->split].bin = four_times(sorted.size() - 1 - 128);
    }
    add_column(source, sorted);
  }
}

void TreeSweeper::add_column(KeySource source, std::span<const std::int32_t> sorted) {
  const int levels = std::bit_width(sorted.size());
  columns_.push_back({source, levels, thresholds_.size()});
  const size_t bins = size_t{1} << levels;
  for (size_t width = bins; width > 1; width /= 2) {
    for (size_t at = width / 2 - 1; at < bins; at += width) {
      thresholds_.push_back(at < sorted.size() ? sorted[at]
                                               : std::numeric_limits<std::int32_t>::max());
    }
  }
}

void TreeSweeper::run(const float* x, int rows, int64_t features, void* scratch,
                      float* scores) const {
  auto* const sums = static_cast<float*>(scratch);
  auto* const bins = reinterpret_cast<std::int8_t*>(sums + targets_ * kSweptRows);
  std::fill_n(sums, targets_ * kSweptRows, 0);

  alignas(64) float values[kSweptRows] = {};
  int64_t feature = -1;
  for (size_t index = 0; index < columns_.size(); ++index) {
    const auto& [source, levels, first_threshold] = columns_[index];
    if (std::exchange(feature, source.feature) != source.feature) {
      for (int row = 0; row < rows; ++row) values[row] = x[row * features + feature];
    }
    find_bins(values, rows, source.nan_goes_above, &thresholds_[first_threshold], levels,
              bins + index * kSweptRows);
  }

  alignas(64) std::uint8_t leaves[kSweptRows];
  const SweptSplit* splits = splits_.data();
  const Table* table = tables_.data();
  for (const Tree& tree : trees_) {
    find_leaves({splits, tree.splits}, bins, rows, leaves);
    splits += tree.splits;
    for (const Table* const end = table + tree.tables; table != end; ++table) {
      add_leaf_weights(leaves, rows, {&weights_[table->first_weight], tree.splits + 1},
                       sums + table->target * kSweptRows);
    }
  }

  for (int64_t target = 0; target < targets_; ++target) {
    for (int row = 0; row < rows; ++row) {
      scores[row * targets_ + target] = sums[target * kSweptRows + row];
    }
  }
}

}  // namespace infer::cpu
