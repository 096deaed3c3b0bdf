#pragma once

#include <algorithm>
#include <cmath>

#include "core/graph.h"

namespace infer {

/// Decision trees whose every test compares one feature with a threshold. Branches may share a
/// subtree, which is how a test for equality or for membership of a set is written.
struct Forest {
  /// The number of a split, or the complement of the number of a leaf.
  using Branch = std::int32_t;

  struct Split {
    Branch follow(double x) const;

    double threshold;
    std::int32_t feature;
    Branch below;
    Branch above;
    bool ties_go_above;
    bool nan_goes_above;
  };

  struct Vote {
    int64_t target;
    double weight;
  };

  static bool is_leaf(Branch branch) { return branch < 0; }
  std::span<const Vote> votes_of(Branch leaf) const {
    return {votes.data() + first_votes[~leaf], votes.data() + first_votes[~leaf + 1]};
  }
  /// Throws unless every path ends at a leaf, and every vote is for one of the targets.
  void check() const;

  std::vector<Branch> roots;
  std::vector<Split> splits;
  std::vector<Vote> votes;
  std::vector<int64_t> first_votes{0};  ///< Of each leaf, and then the end of the last.
  int64_t targets = 1;
};

/// Takes each row of a matrix down every tree, and combines the votes of the leaves that it
/// reaches: rows x features becomes rows x targets. A target with no vote gets zero.
struct TreeEnsemble {
  enum class Combine : std::uint8_t { Sum, Min, Max };

  static constexpr std::string_view kName = "TreeEnsemble";
  auto fields() const { return std::tie(forest, combine); }
  Facts infer(Inputs inputs) const;
  void evaluate(const Evaluation& call) const;

  template <class T>
  static T combined(Combine combine, T a, T b) {
    if (combine == Combine::Sum || std::isnan(b)) return a + b;
    return combine == Combine::Min ? std::min(a, b) : std::max(a, b);
  }

  std::shared_ptr<const Forest> forest;
  Combine combine = Combine::Sum;
};

}  // namespace infer
