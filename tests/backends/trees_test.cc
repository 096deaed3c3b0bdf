#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <random>

#include "ops/forest.h"
#include "support/kernels.h"

namespace infer::test {
namespace {

using testing::ElementsAre;

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kDenormal = std::numeric_limits<float>::denorm_min();
constexpr int64_t kFeatures = 5;

/// Thresholds and features are drawn from the same numbers, so that ties are common.
class Grower {
 public:
  explicit Grower(int distinct_numbers) {
    for (int i = 0; i < distinct_numbers; ++i) numbers_.push_back(0.1F * static_cast<float>(i - 9));
  }

  Forest forest(int trees, int leaves, int64_t targets, int votes_per_leaf = 1) {
    Forest forest{.targets = targets};
    for (int tree = 0; tree < trees; ++tree) {
      forest.roots.push_back(grow(forest, tree % 7 == 3 ? 1 : leaves, votes_per_leaf));
    }
    forest.check();
    return forest;
  }

  Tensor rows(int64_t count) {
    Tensor x = Tensor::uninitialized(DType::F32, {count, kFeatures});
    for (float& value : x.mutable_values<float>()) value = below(10) == 0 ? NAN : number();
    return x;
  }

 private:
  int below(int64_t end) { return static_cast<int>(random_() % end); }
  float number() { return numbers_[below(std::ssize(numbers_))]; }

  /// The weights are small integers, so sums are exact in any order.
  Forest::Branch grow(Forest& forest, int leaves, int votes) {
    if (leaves == 1) {
      for (int vote = 0; vote < votes; ++vote) {
        forest.votes.push_back({below(forest.targets), below(1000) - 500.0});
      }
      forest.first_votes.push_back(std::ssize(forest.votes));
      return ~static_cast<Forest::Branch>(forest.first_votes.size() - 2);
    }
    const int lower = 1 + below(leaves - 1);
    const double nudge = 1 + (below(3) - 1) * 1e-12;  // Makes thresholds that no float equals.
    forest.splits.push_back({number() * nudge, below(kFeatures), grow(forest, lower, votes),
                             grow(forest, leaves - lower, votes), below(2) == 0, below(2) == 0});
    return static_cast<Forest::Branch>(forest.splits.size() - 1);
  }

  std::vector<float> numbers_{0.0F, -0.0F, kInfinity, -kInfinity, kDenormal, -kDenormal};
  std::minstd_rand random_{7};
};

std::vector<std::string> expect_exact(const Forest& forest, const Tensor& rows) {
  const TreeEnsemble op{std::make_shared<Forest>(forest)};
  return expect_kernels_match_reference([&](Inputs x) { return wire(op, x); }, {rows}, kExact);
}

TEST(TreeKernel, RoutesTiesNansZerosAndDenormalsAtAnyNumberOfRows) {
  Grower grower(8);
  const Forest forest = grower.forest(23, 20, 1);
  EXPECT_THAT(expect_exact(forest, grower.rows(1)), ElementsAre("walk"));
  for (const int64_t rows : {2, 23, 24, 65, 256, 257, 700}) {
    EXPECT_THAT(expect_exact(forest, grower.rows(rows)), ElementsAre("sweep or walk"));
  }
}

TEST(TreeKernel, SweepsTreesOfUpTo256LeavesAndWalksLargerOnes) {
  Grower grower(100);
  for (const int leaves : {1, 2, 9, 17, 32, 33, 64, 65, 128, 129, 256, 257}) {
    EXPECT_THAT(expect_exact(grower.forest(5, leaves, 1), grower.rows(300)),
                ElementsAre(leaves <= 256 ? "sweep or walk" : "walk"));
  }
}

TEST(TreeKernel, TakesMoreThresholdsThanAByteCanCount) {
  Grower grower(3000);
  expect_exact(grower.forest(40, 200, 1), grower.rows(300));
}

TEST(TreeKernel, SumsVotesForSeveralTargets) {
  Grower grower(30);
  for (const int64_t rows : {3, 70}) {
    expect_exact(grower.forest(11, 30, 4, 3), grower.rows(rows));
    expect_exact(grower.forest(11, 30, 1, 2), grower.rows(rows));
    expect_exact(grower.forest(11, 30, 3, 0), grower.rows(rows));
  }
  EXPECT_THAT(expect_exact(grower.forest(3, 200, 500), grower.rows(70)), ElementsAre("walk"));
}

TEST(TreeKernel, KeepsTheLeastOrTheGreatestVote) {
  Grower grower(30);
  for (const auto combine : {TreeEnsemble::Combine::Min, TreeEnsemble::Combine::Max}) {
    // With many targets, some get no vote.
    for (const int64_t targets : {1, 40}) {
      const TreeEnsemble op{std::make_shared<Forest>(grower.forest(11, 30, targets, 2)), combine};
      expect_kernels_match_reference([&](Inputs x) { return wire(op, x); }, {grower.rows(70)},
                                     kExact);
    }
  }
}

TEST(TreeKernel, ComparesDoublesAsDoubles) {
  Grower grower(30);
  const Tensor rows = grower.rows(70).cast(DType::F64);
  for (int64_t at = 0; at < rows.size(); at += 2) rows.mutable_values<double>()[at] *= 1 + 1e-12;
  EXPECT_THAT(expect_exact(grower.forest(12, 30, 2), rows), ElementsAre("walk"));
}

}  // namespace
}  // namespace infer::test
