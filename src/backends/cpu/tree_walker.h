#pragma once

#include "backends/cpu/tree_keys.h"

namespace infer::cpu {

/// Combines a forest's votes by taking a row down several trees in step, with no branch on its
/// values. It suits few rows, and deep trees.
template <class Float>
class TreeWalker {
 public:
  explicit TreeWalker(const TreeEnsemble& op);

  int64_t scratch_bytes(int64_t rows) const {
    return checked_mul(rows, (std::ssize(sources_) + 1) * int64_t{sizeof(Key)} + forest_.targets);
  }
  void run(const Float* x, int64_t rows, int64_t features, void* scratch, Float* scores) const;

 private:
  /// Unsigned, since a carry is the cheapest way to add the result of a comparison.
  using Key = std::make_unsigned_t<TreeKey<Float>>;

  /// A leaf leads to itself, by reading column 0, whose key exceeds nothing. Its `threshold` is
  /// thus free to hold its weight, or its number unless all weights go into one sum.
  struct Node {
    Key threshold;
    std::uint32_t column;
    std::uint32_t below;  ///< The node above comes next.
  };

  void walk_group(int64_t first_tree, const Key* keys, Float* scores, bool* has_vote) const;
  bool is_one_sum() const { return forest_.targets == 1 && combine_ == TreeEnsemble::Combine::Sum; }

  const Forest& forest_;
  TreeEnsemble::Combine combine_;
  std::vector<KeySource> sources_;  // Of the columns from 1 on.
  std::vector<Node> nodes_;         // The roots, in whole groups, and then each split's children.
};

}  // namespace infer::cpu
