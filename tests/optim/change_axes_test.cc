#include <gmock/gmock.h>

#include "backends/registry.h"
#include "core/symbols.h"
#include "core/weight_store.h"
#include "ops/concat.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/layer_norm.h"
#include "ops/matmul.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/softmax.h"
#include "ops/views.h"
#include "optim/optimize.h"
#include "optim/optimized.h"

namespace infer::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;

Value conv(Value x, unsigned seed) {
  return wire(Conv{{{{1}, {1}}}}, {x, weight(x, {4, ask_value(x.size(1)), 1, 1}, seed) / 2});
}

/// The steps of `middle`, between two convolutions that need no transpose at the graph's ends.
Optimized between_convolutions(Value (*middle)(Value)) {
  const auto network = [&](Inputs x) {
    return move_axis(conv(middle(conv(move_axis(x[0], 3, 1), 1)), 2), 1, 3);
  };
  return optimized(network, {random_floats({2, 6, 5, 4})});
}

TEST(ChangeAxes, SpreadsThroughEveryOperatorThatCanWorkInAnyOrder) {
  const std::vector<Value (*)(Value)> middles{
      [](Value x) { return x * weight(x, {4, 1, 1}) + weight(x, {4, 6, 5}); },
      [](Value x) { return x * apply(Fn::Sigmoid, {conv(reduce(Reduction::Mean, x, {2, 3}), 3)}); },
      [](Value x) { return concat({x, conv(x, 3)}, 1); },
      [](Value x) { return exp(slice(x, 1, 1, 2)); },
      [](Value x) { return wire(Resize{.axis = 2, .length = 9}, {x}); },
      [](Value x) { return wire(Pool{{{{2}, {2}}}, Pool::Kind::Max}, {x}); },
      [](Value x) { return wire(Softmax{1}, {x}); },
      [](Value x) { return normalize_from(x, 2, 0.1) * weight(x, {4, 1, 1}); },
      [](Value x) { return move_axis(wire(LayerNorm{3, 0.1}, {move_axis(x, 1, 3)}), 3, 1); },
  };
  for (size_t i = 0; i < middles.size(); ++i) {
    EXPECT_THAT(between_convolutions(middles[i]).steps, Not(Contains("Transpose"))) << i;
  }
}

TEST(ChangeAxes, NeverTakesAnOperatorAwayFromItsKernel) {
  const std::vector<Value (*)(Value)> middles{
      [](Value x) { return wire(Softmax{3}, {x}); },
      [](Value x) { return wire(LayerNorm{2, 0.1}, {x}); },
      [](Value x) { return x - reduce(Reduction::Mean, x, {1, 2}); },
  };
  for (size_t i = 0; i < middles.size(); ++i) {
    EXPECT_THAT(between_convolutions(middles[i]).kernels, Not(Contains("reference"))) << i;
  }
}

TEST(ChangeAxes, TransposesTheSmallerSide) {
  const auto pooled = [](Inputs x) {
    return reduce(Reduction::Max, exp(move_axis(x[0], 0, 1)), {0});
  };
  EXPECT_THAT(optimized(pooled, {random_floats({8, 9})}).steps, ElementsAre("Exp", "ReduceMax"));
}

TEST(ChangeAxes, EndsWhenTwoTransposesDifferOnlyInAnAxisOfSizeOne) {
  const auto twins = [](Inputs x) {
    return Values{transpose(x[0], Permutation({1, 0, 2})), transpose(x[0], Permutation({1, 2, 0}))};
  };
  optimized(twins, {random_floats({3, 4, 1})});
}

TEST(ChangeAxes, KeepsAValueThatIsNeededInBothOrders) {
  const auto symmetric = [](Inputs x) {
    const Value y = exp(move_axis(x[0], 0, 1));
    return Values{y + move_axis(y, 0, 1), y};
  };
  optimized(symmetric, {random_floats({7, 7})});
}

TEST(ChangeAxes, LeavesItsTransposeAtTheCheapestPlace) {
  const auto narrowed = [](Inputs x) {
    const Value row = reduce(Reduction::Max, exp(move_axis(x[0], 0, 2)), {1});
    return row + x[1];
  };
  const Tensors inputs{random_floats({3, 4, 50}), random_floats({4, 60, 3})};
  EXPECT_THAT(optimized(narrowed, inputs).steps,
              ElementsAre("Exp", "ReduceMax", "Transpose", "Add"));
}

/// How many reshapes and transposes the optimizer leaves.
int views_left(const Dims& shape, Value (*wiring)(Value)) {
  Symbols symbols;
  WeightStore weights;
  Graph graph(symbols, weights);
  graph.add_output(wiring(graph.add_input(0, {DType::F32, shape})));
  optimize(graph, *open_device("cpu", 1));
  optimized([=](Inputs x) { return wiring(x[0]); }, {random_floats(hints(shape))});
  return static_cast<int>(std::ranges::count_if(graph.nodes(), [](const Node& node) {
    return !node.is_removed && (node.op.as<Reshape>() || node.op.as<Transpose>());
  }));
}

TEST(ChangeAxes, AddsRemovesMergesAndSplitsAxes) {
  const std::vector<Value (*)(Value)> wirings{
      [](Value x) { return reshape(wire(Softmax{0}, {reshape(x, {4, 6})}), x.shape()); },
      [](Value x) { return reshape(wire(Softmax{4}, {reshape(x, {1, 1, 4, 1, 6})}), x.shape()); },
      [](Value x) { return reshape(matmul(reshape(x, {2, 2, 6}), weight(x, {6, 6})), x.shape()); },
      [](Value x) { return reshape(exp(reshape(x, {24})) * weight(x, {24}), x.shape()); },
      [](Value x) {
        const Value split = reshape(x, {4, 2, 3});
        return reshape(split - reduce(Reduction::Max, split, {1, 2}), x.shape());
      }};
  for (size_t i = 0; i < wirings.size(); ++i) EXPECT_EQ(views_left({1, 4, 6}, wirings[i]), 0) << i;
}

TEST(ChangeAxes, IsBlockedByWorkAlongPartOfAnAxis) {
  const auto halves = [](Value x) {
    return reshape(wire(Softmax{2}, {reshape(x, {4, 2, 3})}), x.shape());
  };
  EXPECT_EQ(views_left({4, 6}, halves), 2);
}

TEST(ChangeAxes, GivesEachReaderOfAConstantItsOwn) {
  const auto shared = [](Value x) {
    const Value row = weight(x, {1, 5});
    return move_axis(exp(move_axis(x, 0, 1)) * row, 0, 1) + x * row;
  };
  EXPECT_EQ(views_left({5, 5}, shared), 0);
}

TEST(ChangeAxes, MakesOneTransposeOfARunOfViews) {
  const auto patches = [](Inputs x) {
    ask_equal(x[0].shape(), {4, 6, 3});
    const Value planes = reshape(move_axis(x[0], 2, 0), {3 * 2, 2, 3, 2});
    return move_axis(reshape(move_axis(planes, 1, 2), {3, 6, 4}), 0, 2);
  };
  EXPECT_THAT(optimized(patches, {random_floats({4, 6, 3})}).steps, ElementsAre("Transpose"));
}

}  // namespace
}  // namespace infer::test
