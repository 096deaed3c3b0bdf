#include <gmock/gmock.h>

#include "ops/concat.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/loop.h"
#include "ops/reduce.h"
#include "ops/views.h"
#include "support/graphs.h"

namespace infer::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using Body = std::function<Values(const Turn&)>;

Value conv(Value x, unsigned seed = 1) {
  const Value filters = weight(x, {4, ask_value(x.size(1)), 3, 3}, seed) / 6;
  return apply(Fn::Tanh, {wire(Conv{{{{3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}}}}, {x, filters})});
}

/// A loop between convolutions that need no transpose at the graph's ends.
Wiring looping(const Body& body, size_t carried = 1, size_t stacked = 0) {
  return [=](Inputs x) {
    // A runner learns the outputs from its examples, and cannot run a loop to do so.
    if (x[0].rank() == 0) return Values(carried + stacked, x[0]);
    Values results = loop({.trips = x[1],
                           .carried = Values(carried, conv(move_axis(x[0], 3, 1))),
                           .stacked = {stacked, {DType::F32, {}}},
                           .body = body});
    for (Value& result : std::span(results).first(carried)) {
      if (result.rank() == 4) result = move_axis(conv(result), 1, 3);
    }
    return results;
  };
}

struct Outcome {
  bool is_changed;
  std::ptrdiff_t transposes;  ///< In the plan around the loop.
  std::set<std::string> declined;
};

Outcome run(const Wiring& wiring) {
  const Tensors example{random_floats({}), Tensor::scalar<int64_t>(3)};
  Runner runner(wiring, example);
  Runner plain(wiring, example, {.optimize = false});
  for (const int64_t trips : {3, 0, 1, 2}) {
    const Tensors inputs{random_floats({2, 6 + trips, 5, 4}), Tensor::scalar(trips)};
    EXPECT_TRUE(are_close(runner.run(inputs), plain.run(inputs))) << trips << " turns";
  }
  const auto is_it = [](const std::string& patch) { return patch.starts_with("change-carried"); };
  return {std::ranges::any_of(runner.patches(), is_it),
          std::ranges::count(runner.steps(), "Transpose"), runner.declined()};
}

TEST(CarriedAxes, ABodyOfConvolutionsKeepsItsStateChannelsLast) {
  const Outcome outcome = run(
      looping([](const Turn& turn) { return Values{conv(turn.carried[0]) + turn.carried[0]}; }));
  EXPECT_TRUE(outcome.is_changed);
  // The convolutions around the loop would need two if it took or gave another order.
  EXPECT_EQ(outcome.transposes, 0);
}

TEST(CarriedAxes, StatesChangeTogetherAndMaySwap) {
  const Outcome outcome = run(looping(
      [](const Turn& turn) {
        const Value gate = conv(concat({turn.carried[0], turn.carried[1]}, 1));
        return Values{turn.carried[1] * gate, conv(turn.carried[0], 2),
                      reduce(Reduction::Mean, gate, {0, 2, 3})};
      },
      2, 1));
  EXPECT_TRUE(outcome.is_changed);
  EXPECT_EQ(outcome.transposes, 0);
}

TEST(CarriedAxes, AStateMayGrowAndChangeItsRank) {
  EXPECT_TRUE(run(looping([](const Turn& turn) {
                return Values{concat({conv(turn.carried[0]), turn.carried[0]}, 2)};
              })).is_changed);
  EXPECT_TRUE(run(looping([](const Turn& turn) {
                const Value x = turn.carried[0];
                if (x.rank() == 3)
                  return Values{reshape(x, {x.size(0), 4, floor_div(x.size(2), 5), 5})};
                return Values{merge_axes_from(reduce(Reduction::Mean, conv(x), {0}), 2)};
              })).is_changed);
}

TEST(CarriedAxes, StayWhereNothingIsGained) {
  EXPECT_FALSE(
      run(looping([](const Turn& turn) { return Values{exp(-turn.carried[0])}; })).is_changed);
  // It is stacked in both orders, and so would be transposed either way.
  const Outcome outcome = run(looping(
      [](const Turn& turn) {
        const Value x = turn.carried[0];
        return Values{-x, move_axis(x, 1, 3), x};
      },
      1, 2));
  EXPECT_FALSE(outcome.is_changed);
  EXPECT_THAT(outcome.declined, Contains(HasSubstr("would transpose no fewer bytes")));
}

}  // namespace
}  // namespace infer::test
