#include <gmock/gmock.h>

#include "ops/concat.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/layer_norm.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/softmax.h"
#include "ops/views.h"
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

}  // namespace
}  // namespace infer::test
