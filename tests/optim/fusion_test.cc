#include <gmock/gmock.h>

#include <cfloat>
#include <cmath>
#include <numbers>

#include "ops/elementwise.h"
#include "ops/iota.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/softmax.h"
#include "ops/views.h"
#include "optim/optimized.h"

namespace infer::test {
namespace {

using std::numbers::sqrt2;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using Spelling = Value (*)(Value);

Value erf(Value x) { return apply(Fn::Erf, {x}); }
Value tanh(Value x) { return apply(Fn::Tanh, {x}); }
Value pow(Value x, double exponent) { return apply(Fn::Pow, x, exponent); }
Value mean(Value x, std::vector<int> axes) { return reduce(Reduction::Mean, x, std::move(axes)); }

Optimized on_cube(Spelling spelling) {
  return optimized([&](Inputs x) { return spelling(x[0]); }, {random_floats({6, 6, 6}, 1, -4, 4)});
}

void expect_one_step(std::string_view op, const std::vector<Spelling>& spellings) {
  for (size_t i = 0; i < spellings.size(); ++i) {
    EXPECT_THAT(on_cube(spellings[i]).steps, ElementsAre(op)) << "spelling " << i;
  }
}

void expect_no(std::string_view rule, const std::vector<Spelling>& near_misses) {
  for (size_t i = 0; i < near_misses.size(); ++i) {
    EXPECT_THAT(on_cube(near_misses[i]).patches, Not(Contains(HasSubstr(rule)))) << "miss " << i;
  }
}

TEST(Fusion, FindsGelu) {
  expect_one_step("Gelu", {[](Value x) { return x * (erf(x / sqrt2) + 1) * 0.5; },
                           [](Value x) { return x * 0.5 * (erf(x / sqrt2) + 1); },
                           [](Value x) { return x * ((erf(x * 0.70710678) + 1) * 0.5); },
                           [](Value x) { return (scalar_like(x, 1) + erf(x / sqrt2)) * (x / 2); }});
  expect_no("fuse-gelu", {[](Value x) { return x * (erf(x / 1.41) + 1) * 0.5; },
                          [](Value x) { return x * (erf(sqrt2 / x) + 1) * 0.5; },
                          [](Value x) { return x * (erf(-x / sqrt2) + 1) * 0.5; },
                          [](Value x) { return x * (erf(x / sqrt2) - 1) * 0.5; }});
}

TEST(Fusion, FindsGeluWithTanh) {
  constexpr double kSlope = 0.7978845608;
  expect_one_step(
      "GeluTanh",
      {[](Value x) { return x * 0.5 * (tanh((x + pow(x, 3) * 0.044715) * kSlope) + 1); },
       [](Value x) { return x * (tanh((x + x * (x * x) * 0.044715) * kSlope) + 1) * 0.5; },
       [](Value x) { return x * 0.5 * (tanh(x * kSlope * (x * 0.044715 * x + 1)) + 1); }});
  expect_no("fuse-gelu",
            {[](Value x) { return x * 0.5 * (tanh((x + pow(x, 2) * 0.044715) * kSlope) + 1); },
             [](Value x) { return x * 0.5 * (tanh((x + pow(x, 3) * 0.0447) * kSlope) + 1); }});
}

TEST(Fusion, FindsSiluAndHardSwish) {
  expect_one_step("Silu", {[](Value x) { return x * apply(Fn::Sigmoid, {x}); },
                           [](Value x) { return apply(Fn::Sigmoid, {x}) * x; }});
  expect_no("fuse-silu", {[](Value x) { return x * apply(Fn::Sigmoid, {x * 1.702}); }});
  expect_one_step("HardSwish", {[](Value x) { return x * clamp(x * (1.0 / 6) + 0.5, 0, 1); },
                                [](Value x) { return x * clamp(x + 3, 0, 6) / 6; },
                                [](Value x) { return x * (clamp(x + 3, 0, 6) / 6); }});
  expect_no("fuse-hard-swish", {[](Value x) { return x * clamp(x * 0.2 + 0.5, 0, 1); },
                                [](Value x) { return x * clamp(x + 3, 0, 5) / 6; }});
}

TEST(Fusion, LeavesIntegerArithmeticThatLooksLikeAnActivation) {
  const auto spelled = [](Inputs x) { return x[0] * (clamp(x[0] + 3, 0, 6) / 6); };
  EXPECT_THAT(optimized(spelled, {Tensor::copy({-4, 1, 5}, {3})}).steps,
              Not(Contains("HardSwish")));
}

Value normalized(Value x, std::vector<int> mean_axes, std::vector<int> variance_axes) {
  const Value centered = x - mean(x, std::move(mean_axes));
  return centered / sqrt(mean(pow(centered, 2), std::move(variance_axes)) + 1e-5);
}

TEST(Fusion, FindsLayerNormAndRmsNorm) {
  expect_one_step(
      "LayerNorm",
      {[](Value x) { return normalized(x, {2}, {2}) * weight(x, {6}, 1) + weight(x, {6}, 2); },
       [](Value x) { return normalized(x, {1, 2}, {1, 2}); },
       [](Value x) {
         // As some exporters write it, with the difference taken twice.
         return (x - mean(x, {2})) * (1 / sqrt(mean(pow(x - mean(x, {2}), 2), {2}) + 1e-6));
       }});
  expect_one_step(
      "RMSNorm",
      {[](Value x) { return weight(x, {6}) * (x * (1 / sqrt(mean(pow(x, 2), {2}) + 1e-6))); },
       [](Value x) { return x / sqrt(mean(x * x, {2}) + 1e-6); }});
}

TEST(Fusion, FindsWhatJaxAndKerasWrite) {
  expect_one_step(
      "LayerNorm",
      {[](Value x) {
         const auto squeezed_mean = [](Value y) {
           return reshape(reduce(Reduction::Sum, y, {2}), {6, 6}) / 6;
         };
         const Value middle = squeezed_mean(x);
         const Value variance = apply(Fn::Max, squeezed_mean(x * x) - middle * middle, 0);
         const Value inverse = 1 / sqrt(reshape(variance, {6, 6, 1}) + 1e-6);
         return (x - reshape(middle, {6, 6, 1})) * (inverse * weight(x, {6}));
       },
       [](Value x) {
         const Value middle = mean(x, {2});
         const Value scale = pow(mean(pow(x - middle, 2), {2}) + 1e-3, -0.5) * weight(x, {6}, 1);
         return x * scale + (weight(x, {6}, 2) - middle * scale);
       }});
  expect_one_step("Softmax", {[](Value x) {
                    const Value powers = exp(x - reduce(Reduction::Max, x, {1}));
                    return powers / reduce(Reduction::Sum, powers, {1});
                  }});
}

TEST(Fusion, SaysWhyItLeavesANormalization) {
  EXPECT_THAT(on_cube([](Value x) { return normalized(x, {1}, {2}); }).declined,
              Contains(HasSubstr("over different axes")));
  EXPECT_THAT(on_cube([](Value x) { return normalized(x, {0, 2}, {0, 2}); }).declined,
              Contains(HasSubstr("not the last ones")));
  expect_no("-norm", {[](Value x) { return x / sqrt(reshape(mean(x * x, {2}), {6, 6}) + 1e-6); },
                      [](Value x) { return x / sqrt(reduce(Reduction::Sum, x * x, {2}) + 1e-6); },
                      [](Value x) { return x / (sqrt(mean(x * x, {2})) + 1e-6); }});
}

TEST(Fusion, LeavesAValueThatIsReadElsewhere) {
  const auto both = [](Inputs x) {
    const Value gate = apply(Fn::Sigmoid, {x[0]});
    return Values{x[0] * gate, gate};
  };
  const Optimized result = optimized(both, {random_floats({9})});
  EXPECT_THAT(result.steps, ElementsAre("Sigmoid", "Mul"));
  EXPECT_THAT(result.declined, Contains(HasSubstr("also read elsewhere")));
}

TEST(Fusion, KeepsTheShapeThatAConstantEnlarges) {
  const auto enlarged = [](Inputs x) {
    const Value one = broadcast_to(scalar_like(x[0], 1), {3, 5});
    return Values{x[0] * (erf(x[0] / sqrt2) + one) * 0.5, x[0] * one, apply(Fn::Pow, {x[0], one})};
  };
  optimized(enlarged, {random_floats({5})});
}

Value scores_of(Inputs x) { return matmul(x[0], transpose_matrices(x[1])); }
Value softmax(Value x) { return wire(Softmax{x.rank() - 1}, {x}); }
Value without_nans(Value x, const Dims& zeros = {}) {
  return where(apply(Fn::IsNaN, {x}), broadcast_to(scalar_like(x, 0), zeros), x);
}

Tensors attention_inputs(const Shape& queries, const Shape& keys, const Shape& mask) {
  return {random_floats(queries, 1), random_floats(keys, 2), random_floats(keys, 3),
          random_floats(mask, 4)};
}

TEST(Fusion, FindsAttention) {
  const std::vector<Wiring> spellings{
      [](Inputs x) { return matmul(softmax(scores_of(x)), x[2]); },
      [](Inputs x) { return matmul(softmax(scores_of(x) / 8 + x[3]), x[2]); },
      [](Inputs x) { return matmul(softmax(x[3] + scores_of(x) * 0.3), x[2]); },
      [](Inputs x) {
        const Value scores = matmul(x[0] * 0.6, transpose_matrices(x[1]) * 0.6);
        return matmul(without_nans(softmax(scores + x[3])), x[2]);
      }};
  for (const Wiring& spelling : spellings) {
    for (const Tensors& inputs :
         {attention_inputs({5, 4}, {7, 4}, {7}), attention_inputs({2, 5, 4}, {2, 7, 4}, {2, 1, 7}),
          attention_inputs({2, 3, 1, 4}, {2, 1, 7, 4}, {1, 3, 1, 7}),
          attention_inputs({2, 2, 2, 1, 4}, {2, 2, 1, 7, 4}, {7})}) {
      EXPECT_THAT(optimized(spelling, inputs).steps, ElementsAre("Attention"));
    }
  }
}

TEST(Fusion, FindsAttentionBehindMasksAndRegroupedHeads) {
  const std::vector<Value (*)(Value, Value)> maskings{
      [](Value scores, Value mask) { return (scores + mask) * 0.5 - exp(mask); },
      [](Value scores, Value mask) {
        return where(apply(Fn::Less, mask, 0), scalar_like(mask, -INFINITY), scores);
      },
      [](Value scores, Value mask) {
        return where(apply(Fn::Less, mask, -2), scores + mask, scalar_like(mask, -FLT_MAX));
      }};
  for (const auto masking : maskings) {
    const auto layer = [=](Inputs x) {
      const Value scores = scores_of(x);
      const Value by_item = masking(reshape(scores, {2, 3, 5, 7}), x[3]);
      return matmul(softmax(reshape(by_item, scores.shape())), x[2]);
    };
    const auto steps = optimized(layer, attention_inputs({6, 5, 4}, {6, 7, 4}, {2, 1, 1, 7})).steps;
    EXPECT_THAT(steps, Contains("Attention"));
    EXPECT_THAT(steps, Not(Contains("MatMul")));
  }
}

TEST(Fusion, FindsAttentionBehindFiniteFillsAndCaps) {
  // The first row has every key masked, and so is the mean of the values whatever its scores.
  static constexpr auto kFill = [](Value scores, Value mask, double fill) {
    const Value rows = along_axis(iota(mask.graph(), mask.size(2)), 2, 4);
    const Value is_masked = apply(Fn::Or, {apply(Fn::Less, mask, 0), apply(Fn::Equal, rows, 0)});
    return where(is_masked, scalar_like(mask, fill), scores);
  };
  const std::vector<Value (*)(Value, Value)> spellings{
      [](Value scores, Value mask) { return kFill(scores, mask, -1e4); },
      [](Value scores, Value mask) { return kFill(scores * 1e3, mask, -1e9) / 1e3; },
      [](Value scores, Value mask) {
        return kFill(kFill(scores + mask, mask, -1), mask + 0.5, 2) - mask;
      },
      [](Value scores, Value mask) { return where(apply(Fn::Less, mask, 0), scores, mask); },
      [](Value scores, Value mask) { return apply(Fn::Tanh, {scores / 3}) * 5 + mask; },
      [](Value scores, Value mask) { return kFill(apply(Fn::Tanh, {scores}) * -2, mask, -3); }};
  for (const auto spelling : spellings) {
    const auto layer = [=](Inputs x) {
      return matmul(softmax(spelling(matmul(x[0] * 0.5, transpose_matrices(x[1])), x[3])), x[2]);
    };
    for (const int64_t queries : {1, 29}) {
      const auto steps = optimized(layer, attention_inputs({2, 3, queries, 16}, {2, 3, 37, 16},
                                                           {2, 1, queries, 37}))
                             .steps;
      EXPECT_THAT(steps, Contains("Attention"));
      EXPECT_THAT(steps, Not(Contains("MatMul")));
    }
  }
}

TEST(Fusion, KeepsTheRoundingOfAttentionWeights) {
  // Each of 300 equal weights is rounded in the same direction, which shows in their sum.
  for (const DType half : {DType::F16, DType::BF16}) {
    const auto layer = [=](Inputs x) {
      const Values narrow{cast(x[0], half), cast(x[1], half), cast(x[2], half)};
      const Value weights = cast(softmax(cast(scores_of(narrow), DType::F32)), half);
      return cast(matmul(weights, narrow[2]), DType::F32);
    };
    Tensors inputs = attention_inputs({2, 4}, {300, 4}, {});
    inputs[0] = Tensor::zeros(DType::F32, {2, 4});
    std::ranges::fill(inputs[2].mutable_values<float>(), 1.0F);
    Runner runner(layer, inputs);
    const float sum = runner.run(inputs)[0].values<float>()[0];
    EXPECT_NEAR(
        sum, 300 * Tensor::scalar(1.0F / 300).cast(half).cast(DType::F32).values<float>()[0], 1e-5);
    EXPECT_THAT(runner.steps(), Contains("Attention"));
  }
}

TEST(Fusion, SharesKeyHeadsThatWereRepeated) {
  const auto grouped = [](Inputs x) {
    const Values heads{x[0], repeat_along(x[1], 1, 3), repeat_along(x[2], 1, 3)};
    return matmul(softmax(scores_of(heads)), heads[2]);
  };
  const Tensors inputs = attention_inputs({2, 6, 1, 4}, {2, 2, 7, 4}, {});
  EXPECT_THAT(optimized(grouped, inputs).steps, ElementsAre("Attention"));
  const auto tiled = [](Inputs x) {
    const Values heads{x[0], tile_axis(x[1], 1, 3), tile_axis(x[2], 1, 3)};
    return matmul(softmax(scores_of(heads)), heads[2]);
  };
  EXPECT_THAT(optimized(tiled, inputs).patches, Not(Contains(HasSubstr("share-key-heads"))));
}

TEST(Fusion, SaysWhyItLeavesAttention) {
  const auto expect_reason = [](std::string_view reason, const Wiring& wiring,
                                const Tensors& inputs) {
    const Optimized result = optimized(wiring, inputs);
    EXPECT_THAT(result.declined, Contains(HasSubstr(reason)));
    EXPECT_THAT(result.steps, Not(Contains("Attention")));
  };
  const Wiring masked = [](Inputs x) { return matmul(softmax(scores_of(x) + x[3]), x[2]); };
  const Tensors square = attention_inputs({1, 5, 5}, {1, 5, 5}, {3, 5, 5});
  expect_reason("the mask enlarges", masked, square);
  expect_reason("broadcast against", masked, attention_inputs({1, 5, 4}, {2, 7, 4}, {7}));
  const auto capped_late = [](Inputs x) {
    return matmul(softmax(apply(Fn::Tanh, {scores_of(x) + x[0]})), x[2]);
  };
  expect_reason("the cap is on more", capped_late, square);
  const auto in_doubles = [](Inputs x) {
    return matmul(cast(softmax(cast(scores_of(x), DType::F64)), DType::F32), x[2]);
  };
  expect_reason("its casts are not", in_doubles, square);
  expect_reason(
      "not over the keys", [](Inputs x) { return matmul(wire(Softmax{1}, {scores_of(x)}), x[2]); },
      square);
  const auto zeroed = [](Inputs x) { return matmul(softmax(scores_of(x) * 0), x[2]); };
  EXPECT_THAT(optimized(zeroed, square).steps, Not(Contains("Attention")));
  const auto enlarged = [](Inputs x) {
    return matmul(without_nans(softmax(scores_of(x)), {3, 5, 5}), x[2]);
  };
  optimized(enlarged, square);
}

TEST(Simplification, FoldsConstantsAndDropsWhatDoesNothing) {
  expect_one_step("Exp", {[](Value x) { return exp((x + 0) * 1) / 1 - 0; },
                          [](Value x) { return exp(move_axis(move_axis(pow(x, 1), 0, 2), 2, 0)); },
                          [](Value x) { return exp(reshape(reshape(x, {2, 108}), {36, 6})); }});
  expect_one_step("Exp", {[](Value x) {
                    return exp(x * constant(x, Tensor::copy({1.F, 1.F, 1.F, 1.F, 1.F, 1.F}, {6})));
                  }});
  expect_one_step("Fused", {[](Value x) {
                    return exp(x * constant(x, Tensor::copy({1.F, 1.F, 1.F, 1.F, 1.F, 2.F}, {6})));
                  }});
  expect_one_step("Add", {[](Value x) { return x + sqrt(exp(weight(x, {6, 6, 6}))); }});
  expect_one_step("Sub", {[](Value x) { return 0 - x; }});
  expect_one_step("Mul", {[](Value x) { return x * 0; }});  // It may yet be NaN.
}

TEST(Simplification, MergesDuplicatesButNotNearOnes) {
  const auto sums = [](Inputs x) {
    return wire(Softmax{1}, x) + wire(Softmax{1}, x) * wire(Softmax{1}, {x[0] * 2});
  };
  EXPECT_EQ(std::ranges::count(optimized(sums, {random_floats({3, 4})}).steps, "Softmax"), 2);
}

TEST(Simplification, DropsOnlyCastsThatLoseNothing) {
  using enum DType;
  const auto is_merged = [](DType from, DType between, DType to) {
    const Tensor input = Tensor::copy({-300.0, -1.0, 0.0, 1.001, 257.0}, {5}).cast(from);
    const auto plan = optimized([=](Inputs x) { return cast(cast(x[0], between), to); }, {input});
    return std::ranges::any_of(plan.patches, testing::Matches(HasSubstr("merge-casts")));
  };
  EXPECT_TRUE(is_merged(F32, F64, F32));
  EXPECT_TRUE(is_merged(Bool, I64, F32));
  EXPECT_TRUE(is_merged(I16, I32, U8));
  EXPECT_TRUE(is_merged(I16, F32, I32));
  EXPECT_FALSE(is_merged(I16, F32, U8));
  EXPECT_FALSE(is_merged(I16, U32, F32));
  EXPECT_FALSE(is_merged(F32, BF16, F32));
  EXPECT_FALSE(is_merged(BF16, F16, F32));
  EXPECT_FALSE(is_merged(I32, F32, I32));
}

TEST(Simplification, SharesWorkOnSlicesThatAreWholeForNow) {
  const auto masks = [](Inputs x) {
    const auto mask = [&](Value cache) { return exp(slice(x[0], 0, 0, cache.size(0))); };
    return Values{mask(x[1]), mask(x[2])};
  };
  Runner runner(masks, Tensors(3, random_floats({5})));
  runner.run(Tensors(3, random_floats({5})));
  EXPECT_THAT(runner.steps(), Contains("Exp").Times(1));
  const Tensors uneven{random_floats({5}), random_floats({3}), random_floats({4})};
  EXPECT_TRUE(are_close(runner.run(uneven), reference(masks, uneven)));
}

TEST(Simplification, DoesNotFoldASmallConstantIntoAHugeOne) {
  const auto table = [](Inputs x) { return x[0] + weight(x[0], {800, 1}) * weight(x[0], {800}); };
  EXPECT_THAT(optimized(table, {random_floats({})}).declined, Contains(HasSubstr("far larger")));
}

TEST(Simplification, IsOffWhenAskedToBe) {
  const Tensors inputs{random_floats({4})};
  Runner runner([](Inputs x) { return exp(x[0] + 0); }, inputs, {.optimize = false});
  runner.run(inputs);
  EXPECT_THAT(runner.steps(), ElementsAre("Add", "Exp"));
  EXPECT_THAT(runner.patches(), IsEmpty());
}

}  // namespace
}  // namespace infer::test
