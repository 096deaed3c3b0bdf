// Concat's inputs, written straight into its result.

#include "ops/concat.h"

#include <gmock/gmock.h>

#include <random>

#include "core/measure.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/softmax.h"
#include "ops/views.h"
#include "runtime/executor.h"
#include "support/graphs.h"

namespace infer::test {
namespace {

constexpr Tolerance kSums{1e-3, 1e-3};

/// Runs the wiring on each set of inputs, and returns how many steps of the last plan only copy.
int64_t copies(const Wiring& wiring, const std::vector<Tensors>& calls) {
  Runner runner(wiring, calls[0], {.threads = 2});
  for (const Tensors& inputs : calls) {
    EXPECT_TRUE(are_close(runner.run(inputs), reference(wiring, inputs), kSums));
  }
  return std::ranges::count(runner.kernels(), "copy");
}

Value project(Value x, int64_t columns, unsigned seed = 1) {
  return matmul(x, with_rank(weight(x, {ask_value(x.size(-1)), columns}, seed), x.rank())) / 4;
}

Window same_size(int64_t size) {
  const WindowAxis axis{.size = size, .pad_before = size / 2, .pad_after = size / 2};
  return {{axis, axis}};
}

Value convolve(Value x, int64_t size, int64_t filters, int64_t groups = 1) {
  const Value weights = weight(x, {filters, ask_value(x.size(1)) / groups, size, size});
  return apply(Fn::Tanh, {wire(Conv{same_size(size), groups}, {x, weights}) / 16});
}

TEST(ConcatInPlace, TakesAnyKernelsResultOnTheFirstAxis) {
  const auto rows = [](Inputs x) {
    return concat({wire(Softmax{1}, {x[0]}), reduce(Reduction::Max, x[0], {0}), exp(x[0])}, 0);
  };
  EXPECT_EQ(copies(rows, {{random_floats({3, 5})}, {random_floats({40, 7})}}), 0);
}

TEST(ConcatInPlace, TakesTheBranchesOfAnInceptionBlockOnTheChannels) {
  const auto block = [](Inputs x) {
    const Value image = move_axis(x[0], 3, 1);
    const Value pooled = wire(Pool{same_size(3), Pool::Kind::Max}, {image});
    const Value separable = convolve(convolve(image, 1, 40), 3, 40, 40);
    const Values branches{convolve(image, 1, 7), convolve(image, 3, 64), pooled, separable,
                          exp(image)};
    return move_axis(convolve(concat(branches, 1), 1, 5), 1, 3);
  };
  EXPECT_EQ(copies(block, {{random_floats({1, 20, 24, 64})}, {random_floats({2, 5, 3, 64})}}), 0);
}

TEST(ConcatInPlace, TakesAnUpsampledImageOnTheChannels) {
  for (const int axis : {1, 2}) {
    const auto pyramid = [&](Inputs x) {
      const auto doubled = [&](Resize::Method method) {
        return wire(Resize{.axis = axis, .length = 2 * x[0].size(axis), .method = method}, x);
      };
      return concat({doubled(Resize::Method::RoundDown), doubled(Resize::Method::Linear)}, 3);
    };
    EXPECT_EQ(copies(pyramid, {{random_floats({2, 3, 5, 70})}, {random_floats({1, 4, 2, 3})}}), 0);
  }
}

TEST(ConcatInPlace, NeverCopiesWhatADenseBlockHasJoinedBefore) {
  for (const bool nests : {false, true}) {
    const auto block = [&](Inputs x) {
      Values features{project(x[0], 20)};
      for (unsigned layer = 0; layer < 4; ++layer) {
        const Value all = concat(features, 1);
        if (nests) features = {all};
        features.push_back(project(apply(Fn::Tanh, {all}), 17, layer));
      }
      return concat(features, 1);
    };
    EXPECT_EQ(copies(block, {{random_floats({9, 8})}, {random_floats({70, 8})}}), 0);
  }
}

TEST(ConcatInPlace, ReachesThroughViews) {
  const auto heads = [](Inputs x) {
    const auto head = [&](unsigned seed) {
      return move_axis(reshape(project(x[0], 6, seed), {x[0].size(0), 2, 3}), 0, 1);
    };
    return move_axis(concat({head(1), head(2)}, 0), 1, 0);
  };
  EXPECT_EQ(copies(heads, {{random_floats({5, 8})}}), 0);
}

TEST(ConcatInPlace, CopiesInputsRepeatsAndTheResultsOfEarlierStages) {
  const auto mixed = [](Inputs x) {
    const Value early = exp(x[0]);
    const Dim count = measure(cast(reduce(Reduction::Max, early, {0}), DType::I64))[0];
    const Value late = -tile_axis(early, 0, count);
    return concat({x[0], late, early, late}, 0);
  };
  EXPECT_EQ(
      copies(mixed, {{Tensor::copy({0.5F, 1.5F}, {2})}, {Tensor::copy({2.F, 0.F, 1.F}, {3})}}), 4);
}

TEST(ConcatInPlace, IsGivenUpWhereSmallEarlyPartsWouldKeepLargeResultsAlive) {
  const auto prefixed = [](Inputs x) {
    Values prefixes{project(x[1], 16)};
    for (unsigned layer = 1; layer < 12; ++layer) {
      prefixes.push_back(project(apply(Fn::Tanh, {prefixes.back()}), 16, layer));
    }
    Value hidden = x[0] + prefixes.back();
    for (const Value& prefix : prefixes) {
      hidden =
          project(slice(wire(Softmax{0}, {concat({prefix, hidden}, 0)}), 0, 1, x[0].size(0)), 16);
    }
    return hidden;
  };
  const Tensors inputs{random_floats({1024, 16}), random_floats({1, 16})};
  Runner runner(prefixed, inputs);
  Executor executor(runner.engine());
  const NamedTensors outputs = executor.run({{"0", inputs[0]}, {"1", inputs[1]}}, {}, {});
  EXPECT_TRUE(are_close({outputs.at(0)}, reference(prefixed, inputs), kSums));
  EXPECT_LT(executor.bindings().back()->arena_bytes(), 5 * inputs[0].byte_size());
}

TEST(ConcatInPlace, AgreesWithTheReferenceOnRandomGraphs) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    const auto graph = [&](Inputs x) {
      std::mt19937 random(seed);
      Values values{x[0], exp(x[0])};
      const auto recent = [&] { return values.rbegin()[random() % std::min(values.size(), 5UL)]; };
      for (int step = 0; step < 14; ++step) {
        const Value a = recent();
        const int axis = static_cast<int>(random() % 2);
        Values parts{a};
        for (int more = 0; more < 3; ++more) {
          const Value b = recent();
          if (b.size(1 - axis) == a.size(1 - axis) && b.size(axis).constant() < 70) {
            parts.push_back(b);
          }
        }
        const std::array<std::function<Value()>, 7> choices{
            [&] { return concat(parts, axis); },
            [&] { return concat(parts, axis); },
            [&] { return apply(Fn::Tanh, {a}); },
            [&] { return a.shape() == parts.back().shape() ? a - parts.back() / 2 : a; },
            [&] { return project(a, 16); },
            [&] { return wire(Softmax{1}, {a}); },
            [&] { return move_axis(a, 0, 1); }};
        values.push_back(choices[random() % choices.size()]());
      }
      return Values{recent(), recent(), values.back()};
    };
    const auto square = [&](Inputs x) { return graph(Values{reshape(x[0], {16, 16})}); };
    const Tensors inputs{random_floats({16, 16})};
    for (const bool optimize : {false, true}) {
      ASSERT_TRUE(are_close(Runner(square, inputs, {.optimize = optimize}).run(inputs),
                            reference(square, inputs), kSums));
    }
  }
}

}  // namespace
}  // namespace infer::test
