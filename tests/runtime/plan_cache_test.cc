#include <gmock/gmock.h>

#include "ops/attention.h"
#include "ops/concat.h"
#include "ops/elementwise.h"
#include "ops/iota.h"
#include "ops/layer_norm.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/views.h"
#include "runtime/engine.h"
#include "support/expect.h"
#include "support/graphs.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Self-attention with two heads, and positions that depend on the length.
Value encoder(Inputs inputs) {
  const Dim length = inputs[0].size(1);
  const Value positions = cast(iota(inputs[0].graph(), length), DType::F32);
  const Value x = inputs[0] + along_axis(apply(Fn::Sin, {positions}), 1, 3);
  Values heads;
  for (unsigned seed = 0; seed < 3; ++seed) {
    const Value projected = matmul(x, weight(x, {16, 16}, seed));
    heads.push_back(swap_heads_and_positions(reshape(projected, {x.size(0), length, 2, 8})));
  }
  return wire(LayerNorm{2, 1e-5}, {reshape(wire(Attention{0.1}, heads), x.shape()) + x});
}

class Plans : public testing::Test {
 protected:
  Engine::Statistics after(int64_t batch, int64_t length) {
    const Tensors inputs{random_floats({batch, length, 16})};
    EXPECT_TRUE(are_close(runner_.run(inputs), reference(encoder, inputs)));
    return runner_.engine().statistics();
  }

  Runner runner_{encoder, {random_floats({1, 2, 16})}};
};

TEST_F(Plans, BuildsAndPacksNothingForANewLength) {
  const auto first = after(2, 5);
  EXPECT_GE(first.weights_packed, 1);
  for (const int64_t length : {2, 3, 17, 64, 130}) {
    const auto later = after(1 + length, length);
    EXPECT_EQ(later.plans_built, 1);
    EXPECT_EQ(later.weights_packed, first.weights_packed);
  }
}

TEST_F(Plans, BindsEachShapeOnce) {
  for (int round = 0; round < 3; ++round) {
    after(2, 5);
    EXPECT_EQ(after(2, 9).shapes_bound, 2);
  }
}

TEST_F(Plans, GivesSizesZeroAndOnePlansOfTheirOwnThatShareTheWeights) {
  const auto first = after(2, 5);
  EXPECT_EQ(after(2, 1).plans_built, 2);
  EXPECT_EQ(after(1, 5).weights_packed, first.weights_packed);
  EXPECT_EQ(after(2, 0).plans_built, 4);
  EXPECT_EQ(after(0, 5).plans_built, 5);
  after(3, 1);
  EXPECT_EQ(after(3, 6).plans_built, 5);
}

TEST_F(Plans, HoistsWhatDependsOnSizesAlone) {
  after(2, 5);
  EXPECT_THAT(runner_.plan().stages[0].hoisted, testing::Not(testing::IsEmpty()));
  EXPECT_THAT(runner_.kernels(), testing::Not(testing::Contains("reference")));
}

TEST(Guards, KeepAPlanFromSizesThatItsAssumptionsDoNotCover) {
  const auto sum = [](Inputs x) { return x[0] + x[1]; };
  const auto of_sizes = [](int64_t a, int64_t b) {
    return Tensors{random_floats({a}), random_floats({b}, 2)};
  };
  Runner runner(sum, of_sizes(3, 3));
  for (const Tensors& inputs : {of_sizes(3, 3), of_sizes(8, 8), of_sizes(8, 1), of_sizes(1, 4)}) {
    EXPECT_TRUE(are_close(runner.run(inputs), reference(sum, inputs)));
  }
  EXPECT_THAT(error_of([&] { runner.run(of_sizes(8, 3)); }),
              HasSubstr("8 and 3 cannot be broadcast"));
  EXPECT_EQ(runner.engine().statistics().plans_built, 3);
}

TEST(Guards, SplitSizesAtTheAnswerToAQuestion) {
  Runner runner([](Inputs x) { return slice(x[0], 0, 0, ask_min(x[0].size(0), 10)); },
                {random_floats({2})});
  for (const int64_t length : {4, 10, 11, 2, 500, 9}) {
    EXPECT_THAT(runner.run({random_floats({length})})[0].shape(),
                ElementsAre(std::min<int64_t>(length, 10)));
  }
  EXPECT_EQ(runner.engine().statistics().plans_built, 2);
}

TEST(Guards, TieASizeOfTooManyTermsToItsValue) {
  const auto pairs = [](Inputs x) {
    const Value rows = concat({x.begin(), x.begin() + 20}, 0);
    const Value columns = concat({x.begin() + 20, x.end()}, 0);
    return merge_axes_from(along_axis(rows, 0, 2) * columns, 0);
  };
  Runner runner(pairs, Tensors(40, random_floats({2})));
  for (const int64_t size : {2, 3}) {
    const Tensors inputs(40, random_floats({size}));
    EXPECT_TRUE(are_close(runner.run(inputs), reference(pairs, inputs)));
  }
}

TEST(PlanEviction, ForgetsThePlansAndWeightsThatWereUsedLeastRecently) {
  const auto sized = [](Inputs x) {
    return matmul(x[0], weight(x[0], {ask_value(x[0].size(0)), 1024}));
  };
  constexpr size_t kLimit = 1 << 20;
  Runner runner(sized, {random_floats({2})}, {.cache_limit = kLimit});
  const auto plans_after = [&](int64_t size) {
    const Tensors inputs{random_floats({size})};
    EXPECT_TRUE(are_close(runner.run(inputs), reference(sized, inputs)));
    return runner.engine().statistics().plans_built;
  };
  for (int64_t size = 3; size < 43; ++size) {
    plans_after(2);
    plans_after(size);
    EXPECT_LE(runner.engine().cache().bytes(), kLimit);
  }
  EXPECT_EQ(plans_after(2), 41);
  EXPECT_EQ(plans_after(3), 42);
  EXPECT_LE(runner.engine().statistics().weights_packed, 6);
  EXPECT_LE(runner.engine().heap().bytes_in_use(), kLimit);
}

TEST(Cache, EvictsByBytesButNeverTheSpared) {
  Cache<int> cache(10, 1);
  const auto insert = [&](int key, size_t bytes) {
    return cache.insert({key}, std::make_shared<const int>(key), bytes).size();
  };
  EXPECT_EQ(insert(1, 7), 0);
  EXPECT_EQ(insert(1, 5), 0);
  EXPECT_EQ(insert(2, 5), 0);
  EXPECT_EQ(*cache.find({1}), 1);
  EXPECT_EQ(insert(3, 1), 1);
  EXPECT_EQ(cache.find({2}), nullptr);
  EXPECT_EQ(cache.bytes(), 6);
  EXPECT_EQ(*cache.find_if([](int) { return true; }), 3);
  EXPECT_EQ(insert(4, 1000), 2);
  EXPECT_EQ(*cache.find({4}), 4);
}

}  // namespace
}  // namespace infer::test
