#include <gmock/gmock.h>

#include <map>
#include <random>

#include "ops/concat.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/softmax.h"
#include "ops/views.h"
#include "runtime/arena_planner.h"
#include "runtime/engine.h"
#include "support/graphs.h"

namespace infer::test {
namespace {

using testing::ElementsAre;

TEST(ArenaPlanner, NeverOverlapsLiveBlocks) {
  std::mt19937 random(1);
  ArenaPlanner arena;
  std::map<size_t, size_t> live;
  for (int step = 0; step < 3000; ++step) {
    if (!live.empty() && random() % 40 < live.size()) {
      arena.release(live.extract(std::next(live.begin(), random() % live.size())).key());
      continue;
    }
    const size_t bytes = random() % 3000;
    ASSERT_TRUE(live.emplace(arena.take(bytes), bytes).second);
    size_t end = 0;
    for (const auto& [start, size] : live) {
      ASSERT_GE(start, end);
      ASSERT_EQ(start % ArenaPlanner::kAlignment, 0);
      end = start + size;
    }
    ASSERT_LE(end, arena.size());
  }
}

TEST(ArenaPlanner, TakesTheSmallestGapThatFits) {
  ArenaPlanner arena;
  std::vector<size_t> blocks;
  for (const size_t bytes : {1024, 256, 512, 256}) blocks.push_back(arena.take(bytes));
  arena.release(blocks[0]);
  arena.release(blocks[2]);
  EXPECT_EQ(arena.take(300), blocks[2]);
  EXPECT_EQ(arena.take(1024), blocks[0]);
  EXPECT_EQ(arena.size(), 2048);
}

constexpr int64_t kBytes = 1 << 20;

/// What a context holds on to between calls.
size_t arena_bytes(const Wiring& wiring) {
  const Tensors inputs{random_floats({512, 512})};
  Runner runner(wiring, inputs);
  EXPECT_TRUE(are_close(runner.run(inputs), reference(wiring, inputs)));
  const size_t held = runner.engine().heap().bytes_in_use();
  runner.run(inputs);
  EXPECT_EQ(runner.engine().heap().bytes_in_use(), held);
  return held;
}

Value softmax(Value x) { return wire(Softmax{1}, {x}); }

TEST(Arena, HoldsTwoValuesOfAChain) {
  const auto chain = [](Inputs x) {
    Value y = x[0];
    for (int layer = 0; layer < 8; ++layer) y = softmax(y);
    return y;
  };
  EXPECT_LE(arena_bytes(chain), 2 * kBytes);
}

TEST(Arena, ShrinksEachBranchBeforeStartingTheNext) {
  const auto branches = [](Inputs x) {
    Values parts;
    for (int branch = 2; branch < 8; ++branch) parts.push_back(softmax(x[0] * branch));
    for (Value& part : parts) part = reduce(Reduction::Max, part, {0, 1});
    return concat(parts, 0);
  };
  EXPECT_LT(arena_bytes(branches), 3 * kBytes);
}

TEST(Arena, LetsAResultOverwriteAResidualOnlyOnceItIsRead) {
  for (const int64_t depth : {5, 3000}) {
    const auto residual = [&](Inputs x) {
      const Value skip = softmax(x[1]);
      const Value y = matmul(x[0], weight(x[0], {depth, 70})) / 64;
      const Value second = softmax(apply(Fn::Tanh, {y + skip}) * skip);
      return softmax(second + move_axis(second, 0, 1) * 9);
    };
    const Tensors inputs{random_floats({70, depth}), random_floats({70, 70}, 2, -9, 9)};
    EXPECT_TRUE(are_close(Runner(residual, inputs).run(inputs), reference(residual, inputs)));
  }
}

TEST(Outputs, AreWrittenInPlaceThroughAReshape) {
  Runner runner([](Inputs x) { return merge_axes_from(exp(x[0]), 0); }, {random_floats({2, 3})});
  runner.run({random_floats({2, 3})});
  EXPECT_THAT(runner.steps(), ElementsAre("Exp"));
}

TEST(Outputs, ShareMemoryWithNoInputConstantOrOtherOutput) {
  const auto aliases = [](Inputs x) {
    const Value y = exp(x[0]);
    const Value sizes = x[0].graph().add_dims(x[0].shape(), {1});
    return Values{x[0], y, y, slice(y, 0, 1, 2), weight(y, {4}), sizes};
  };
  const Tensors inputs{random_floats({4})};
  const Tensors expected = reference(aliases, {inputs[0].clone()});
  Runner runner(aliases, inputs);
  for (int round = 0; round < 2; ++round) {
    const Tensors outputs = runner.run(inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      EXPECT_TRUE(is_close(outputs[i], expected[i])) << i;
      outputs[i].assign(Tensor::zeros(outputs[i].dtype(), outputs[i].shape()));
    }
  }
}

}  // namespace
}  // namespace infer::test
