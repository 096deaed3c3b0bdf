#include "backends/cpu/tree_walker.h"

#include <unordered_map>

namespace infer::cpu {
namespace {

/// Enough trees at a time to hide the latency of the loads, and few enough to stay in registers.
constexpr int kGroup = 10;

template <class Signed>
auto in_unsigned_order(Signed key) {
  return static_cast<std::make_unsigned_t<Signed>>(key ^ std::numeric_limits<Signed>::min());
}

}  // namespace

template <class Float>
TreeWalker<Float>::TreeWalker(const TreeEnsemble& op) : forest_(*op.forest), combine_(op.combine) {
  const Forest& forest = forest_;
  const auto first_child = static_cast<std::uint32_t>(round_up(std::ssize(forest.roots), kGroup));
  std::unordered_map<int64_t, std::uint32_t> columns;
  const auto add = [&](Forest::Branch branch) {
    if (Forest::is_leaf(branch)) {
      Float weight = 0;
      for (const auto& vote : forest.votes_of(branch)) weight += static_cast<Float>(vote.weight);
      const Key payload = is_one_sum() ? std::bit_cast<Key>(weight) : ~branch;
      nodes_.push_back({payload, 0, static_cast<std::uint32_t>(nodes_.size())});
      return;
    }
    const Forest::Split& split = forest.splits[branch];
    const KeySource source = KeySource::of(split);
    const auto [column, is_new] = columns.try_emplace(source.number(), sources_.size() + 1);
    if (is_new) sources_.push_back(source);
    nodes_.push_back({in_unsigned_order(threshold_key<Float>(split)), column->second,
                      first_child + 2U * branch});
  };
  nodes_.reserve(first_child + 2 * forest.splits.size());
  for (const Forest::Branch root : forest.roots) add(root);
  for (auto spare = static_cast<std::uint32_t>(nodes_.size()); spare < first_child; ++spare) {
    nodes_.push_back({0, 0, spare});
  }
  for (const Forest::Split& split : forest.splits) {
    add(split.below);
    add(split.above);
  }
}

template <class Float>
void TreeWalker<Float>::walk_group(int64_t first_tree, const Key* keys, Float* scores,
                                   bool* has_vote) const {
  const Node* const nodes = nodes_.data();
  std::uint32_t at[kGroup];
#pragma GCC unroll kGroup
  for (int tree = 0; tree < kGroup; ++tree) at[tree] = first_tree + tree;
  for (std::uint32_t columns_read = 1; columns_read != 0;) {
    columns_read = 0;
#pragma GCC unroll kGroup
    for (std::uint32_t& place : at) {
      const Node& node = nodes[place];
      columns_read |= node.column;
      place = node.below + (node.threshold < keys[node.column] ? 1 : 0);
    }
  }
  if (is_one_sum()) {
    Float score = *scores;
#pragma GCC unroll kGroup
    for (const std::uint32_t place : at) score += std::bit_cast<Float>(nodes[place].threshold);
    *scores = score;
    return;
  }
#pragma GCC unroll kGroup
  for (int tree = 0; tree < kGroup; ++tree) {
    if (first_tree + tree >= std::ssize(forest_.roots)) break;
    const auto leaf = ~static_cast<Forest::Branch>(nodes[at[tree]].threshold);
    for (const auto& [target, weight] : forest_.votes_of(leaf)) {
      const auto vote = static_cast<Float>(weight);
      if (combine_ == TreeEnsemble::Combine::Sum) {
        scores[target] += vote;
      } else {
        const bool is_first = !std::exchange(has_vote[target], true);
        scores[target] = is_first ? vote : TreeEnsemble::combined(combine_, scores[target], vote);
      }
    }
  }
}

template <class Float>
void TreeWalker<Float>::run(const Float* x, int64_t rows, int64_t features, void* scratch,
                            Float* scores) const {
  const int64_t columns = std::ssize(sources_) + 1;
  Key* const keys = static_cast<Key*>(scratch);
  for (int64_t row = 0; row < rows; ++row) {
    Key* key = keys + row * columns;
    *key++ = 0;
    for (const auto& [feature, nan_goes_above] : sources_) {
      *key++ = in_unsigned_order(key_of(x[row * features + feature], nan_goes_above));
    }
  }
  std::fill_n(scores, rows * forest_.targets, 0);
  bool* const has_vote = reinterpret_cast<bool*>(keys + rows * columns);
  std::fill_n(has_vote, rows * forest_.targets, false);
  // All the rows take a group of trees while it is in the cache.
  for (int64_t tree = 0; tree < std::ssize(forest_.roots); tree += kGroup) {
    for (int64_t row = 0; row < rows; ++row) {
      walk_group(tree, keys + row * columns, scores + row * forest_.targets,
                 has_vote + row * forest_.targets);
    }
  }
}

template class TreeWalker<float>;
template class TreeWalker<double>;

}  // namespace infer::cpu
