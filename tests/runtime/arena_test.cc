#include <gmock/gmock.h>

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
#include "support/onnx_text.h"

namespace infer::test {
namespace {

using testing::ElementsAre;

/// Returns the arena's size over the peak of live bytes.
double expect_placed_apart(const std::vector<Block>& blocks) {
  const std::vector<Block> placed = place_blocks(blocks);
  for (size_t a = 0; a < placed.size(); ++a) {
    EXPECT_GE(placed[a].offset, 0);
    EXPECT_EQ(placed[a].offset % kBlockAlignment, 0);
    EXPECT_THAT(blocks[a].offset, testing::AnyOf(Block::kUnplaced, placed[a].offset));
    for (size_t b = a + 1; b < placed.size() && placed[b].first <= placed[a].last; ++b) {
      EXPECT_TRUE(placed[a].end() <= placed[b].offset || placed[b].end() <= placed[a].offset);
    }
  }
  return double(arena_size(placed)) / double(peak_live_bytes(blocks));
}

TEST(ArenaPlanner, NeverOverlapsLiveBlocksNorMovesThoseOfEarlierStages) {
  std::mt19937 random(1);
  for (const int longest_life : {2, 5, 40, 1500}) {
    std::vector<Block> blocks{{1024, 0, 7, 4096}, {512, 0, 900, 256}};
    for (int step = 0; step < 1500; ++step) {
      blocks.push_back({int64_t(1 + random() % 30) * kBlockAlignment, step,
                        step + static_cast<int>(random() % longest_life)});
    }
    EXPECT_LT(expect_placed_apart(blocks), 1.25) << longest_life;
  }
}

TEST(ArenaPlanner, LeavesNoGapBelowAGrowingChain) {
  std::vector<Block> blocks;
  for (int step = 0; step < 8; ++step) blocks.push_back({(step + 1) * 1024, step, step + 1});
  EXPECT_EQ(expect_placed_apart(blocks), 1);
}

TEST(ArenaPlanner, ReusesTheGapsOfAWideFan) {
  constexpr int kBranches = 50000;
  std::vector<Block> blocks;
  for (int step = 0; step < 2 * kBranches; ++step) {
    const bool dies_midway = step < kBranches && step % 2 == 0;
    blocks.push_back({256, step, dies_midway ? kBranches - 1 : 2 * kBranches});
  }
  EXPECT_EQ(arena_size(place_blocks(blocks)), 256 * kBranches * 3 / 2);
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

TEST(Arena, IsReportedBesideThePeaksOfItsOrderAndOfTheFiles) {
  const Model model = model_from_text(R"(g (float[512, 512] x) => (float[1, 1] y) {
    a = Softmax<axis = 1>(x)
    b = Exp(x)
    p = ReduceMax(a)
    q = ReduceMax(b)
    y = Add(p, q)
  })");
  const ArenaReport arena = inspect(model, {{"x", random_floats({512, 512})}}).arena;
  EXPECT_NEAR(arena.peak_live_bytes, kBytes, 8192);
  EXPECT_NEAR(arena.peak_in_file_order, 2 * kBytes, 8192);
  EXPECT_NEAR(arena.bytes, kBytes, 8192);
}

TEST(Arena, NeedsNoMoreThanTheFilesOrderOnceScratchIsCounted) {
  const Model model = model_from_text(R"(g (float[1, 5, 20, 2] x) => (float[1, 8, 20, 2] y) {
    one = Constant<value = int64[1] {1}>()
    end = Constant<value = int64[1] {5}>()
    w = Constant<value = float[1, 5, 1, 1] {1, 2, 3, 4, 5}>()
    size = Constant<value = int64[4] {8, 10, 1, 1}>()
    v = ConstantOfShape<value = float[1] {2}>(size)
    rest = Slice(x, one, end, one)
    a = Tanh(rest)
    b = Conv(x, w)
    both = Concat<axis = 1>(a, b)
    twice = Concat<axis = 1>(both, both)
    y = Conv(twice, v)
  })");
  const ArenaReport arena = inspect(model, {{"x", random_floats({1, 5, 20, 2})}}).arena;
  EXPECT_LE(arena.peak_live_bytes, arena.peak_in_file_order);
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
