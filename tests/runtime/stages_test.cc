// Sizes that depend on data.

#include <gmock/gmock.h>

#include "core/measure.h"
#include "ops/elementwise.h"
#include "ops/iota.h"
#include "ops/reduce.h"
#include "ops/views.h"
#include "runtime/engine.h"
#include "support/expect.h"
#include "support/graphs.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

/// Too many for the builder to count by itself, so it has to guess.
constexpr int64_t kMany = 5000;

Tensor ones_then_zeros(int64_t ones, int64_t size = kMany) {
  const Tensor tensor = Tensor::zeros(DType::F32, {size});
  std::ranges::fill(tensor.mutable_values<float>().first(ones), 1);
  return tensor;
}

Dim count_of_ones(Value x) { return measure(cast(reduce(Reduction::Sum, x, {0}), DType::I64))[0]; }

int64_t plans_built(const Runner& runner) { return runner.engine().statistics().plans_built; }

Value counting(Inputs x) { return iota(x[0].graph(), count_of_ones(x[0])); }

TEST(Stages, ServeEveryOrdinaryCountWithOnePlan) {
  for (const int64_t size : {int64_t{300}, kMany}) {
    Runner runner(counting, {ones_then_zeros(0, 2)});
    for (const int64_t ones : {7, 2, 300, 7}) {
      const Tensor result = runner.run({ones_then_zeros(ones, size)})[0];
      ASSERT_THAT(result.shape(), ElementsAre(ones));
      EXPECT_EQ(result.values<int64_t>().back(), ones - 1);
    }
    EXPECT_THAT(runner.plan().stages, SizeIs(2));
    EXPECT_EQ(plans_built(runner), 1);
  }
}

TEST(Stages, StartOverWhenAMeasuredSizeBreaksAGuard) {
  Runner runner(counting, {ones_then_zeros(0, 2)});
  for (const int64_t ones : {0, 5, 1, 0, 9, 1}) {
    EXPECT_THAT(runner.run({ones_then_zeros(ones)})[0].shape(), ElementsAre(ones));
  }
  EXPECT_EQ(plans_built(runner), 3);
}

/// Builds only if the count is 12, which no guess is.
Value grid_of_ones(Inputs x) { return reshape(slice(x[0], 0, 0, count_of_ones(x[0])), {3, 4}); }

TEST(Stages, ProbeForASizeThatCannotBeGuessed) {
  Runner runner(grid_of_ones, {ones_then_zeros(12, 12)});
  for (int round = 0; round < 3; ++round) {
    EXPECT_TRUE(is_close(runner.run({ones_then_zeros(12)})[0],
                         ones_then_zeros(12, 12).reshaped({3, 4}), kExact));
    EXPECT_EQ(plans_built(runner), 2);
  }
}

TEST(Stages, ReportTheSizeThatWasMeasuredAndNotAGuess) {
  Runner runner(grid_of_ones, {ones_then_zeros(12, 12)});
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(error_of([&] { runner.run({ones_then_zeros(13)}); }),
                HasSubstr("13 cannot be reshaped to 3x4"));
    EXPECT_THAT(runner.run({ones_then_zeros(12)})[0].shape(), ElementsAre(3, 4));
  }
}

TEST(Stages, KeepEarlierValuesWhileTheArenaGrows) {
  const auto growing = [](Inputs x) {
    const Value early = exp(x[1]);
    const Dim first = count_of_ones(x[0] * apply(Fn::Sign, {reduce(Reduction::Sum, early, {0})}));
    const Value wide =
        broadcast_to(early, {first, early.size(0)}) * along_axis(slice(x[0], 0, 0, first), 0, 2);
    const Dim second = count_of_ones(apply(Fn::Sign, {merge_axes_from(wide, 0)}));
    const Value late = cast(iota(x[0].graph(), second), DType::F32) + slice(early, 0, 0, 1);
    return Values{early, reduce(Reduction::Max, wide, {0}), reduce(Reduction::Max, late, {0})};
  };
  const Tensor values = random_floats({40});
  const Tensor early = reference([](Inputs x) { return exp(x[0]); }, {values})[0];
  for (const bool optimize : {false, true}) {
    Runner runner(growing, {ones_then_zeros(2, 2), values}, {.optimize = optimize});
    for (const int64_t ones : {3, 2000, 1, 4000}) {
      const float last = static_cast<float>(ones * 40 - 1) + early.values<float>()[0];
      EXPECT_TRUE(are_close(runner.run({ones_then_zeros(ones), values}),
                            {early, early.reshaped({1, 40}), Tensor::copy({last}, {1})}));
      EXPECT_THAT(runner.plan().stages, SizeIs(3));
    }
  }
}

TEST(Stages, PinASettingAndFindItsPlanAgain) {
  const auto scaled = [](Inputs x) { return x[0] * pin(x[1]).values<float>()[0]; };
  const Tensor two = Tensor::scalar(2.0F);
  Runner runner(scaled, {two, two});
  for (const float factor : {3.0F, -0.5F, 0.0F, 3.0F, -0.5F}) {
    EXPECT_THAT(elements<float>(runner.run({two, Tensor::scalar(factor)})[0]),
                ElementsAre(2 * factor));
  }
  EXPECT_EQ(plans_built(runner), 3);
}

TEST(Stages, RefuseSizesThatAreNegativeOrTooLarge) {
  const auto filled = [](Inputs x) { return broadcast_to(scalar_like(x[0], 7), measure(x[0])); };
  const auto shape = [](int64_t a, int64_t b) { return Tensors{Tensor::copy({a, b}, {2})}; };
  Runner runner(filled, shape(2, 3));
  EXPECT_THAT(runner.run(shape(2, 3))[0].shape(), ElementsAre(2, 3));
  constexpr int64_t kLarge = int64_t{1} << 40;
  EXPECT_THAT(error_of([&] { runner.run(shape(2, -3)); }), HasSubstr("negative size -3"));
  EXPECT_THAT(error_of([&] { runner.run(shape(2, kLarge)); }), HasSubstr("out of memory"));
  EXPECT_THAT(error_of([&] { runner.run(shape(kLarge, kLarge)); }), HasSubstr("overflows"));
  EXPECT_THAT(error_of([&] { runner.run(shape(2, INT64_MAX)); }), HasSubstr("overflows"));
  EXPECT_THAT(error_of([&] { runner.run(shape(INT64_MIN, 2)); }), HasSubstr("negative"));
  EXPECT_THAT(elements<int64_t>(runner.run(shape(2, 2))[0]), ElementsAre(7, 7, 7, 7));
}

}  // namespace
}  // namespace infer::test
