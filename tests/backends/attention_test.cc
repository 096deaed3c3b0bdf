#include "ops/attention.h"

#include <gmock/gmock.h>

#include <cfloat>
#include <cmath>

#include "ops/views.h"
#include "support/kernels.h"

namespace infer::test {
namespace {

using testing::SizeIs;

struct Problem {
  Tensors inputs() const {
    return {random_floats({batch, heads, queries, depth}, 1),
            random_floats({batch, key_heads, keys, depth}, 2),
            random_floats({batch, key_heads, keys, value_depth}, 3)};
  }
  Tensors inputs(const Tensor& mask) const {
    Tensors all = inputs();
    all.push_back(mask);
    return all;
  }

  int64_t batch, heads, key_heads, queries, keys, depth, value_depth;
};

Wiring attention(Attention op = {0.4}) {
  return [op](Inputs x) { return wire(op, x); };
}

/// Lets query `i` see the keys up to `i + lead`.
Tensor causal_mask(int64_t queries, int64_t keys, int64_t lead, float shut) {
  const Tensor mask = Tensor::zeros(DType::F32, {1, 1, queries, keys});
  for (int64_t at = 0; at < mask.size(); ++at) {
    if (at % keys > at / keys + lead) mask.mutable_values<float>()[at] = shut;
  }
  return mask;
}

TEST(AttentionKernel, MatchesAtAwkwardSizes) {
  for (const Problem& problem : std::vector<Problem>{{1, 1, 1, 1, 1, 1, 1},
                                                     {1, 3, 3, 1, 70, 64, 64},
                                                     {2, 6, 2, 1, 33, 20, 16},
                                                     {1, 4, 1, 3, 5, 7, 9},
                                                     {2, 2, 2, 25, 17, 16, 80},
                                                     {1, 2, 1, 130, 67, 33, 3},
                                                     {1, 1, 1, 300, 290, 8, 32}}) {
    expect_kernels_match_reference(attention(), problem.inputs());
  }
}

TEST(AttentionKernel, TakesAMaskThatBroadcastsAlongAnyAxes) {
  const Problem problem{2, 4, 2, 27, 19, 8, 8};
  for (const Shape& shape :
       std::vector<Shape>{{2, 4, 27, 19}, {2, 1, 1, 19}, {1, 4, 1, 19}, {1, 1, 27, 19}}) {
    expect_kernels_match_reference(attention({-0.7}),
                                   problem.inputs(random_floats(shape, 4, -5, 5)));
  }
}

TEST(AttentionKernel, AgreesOnCausalMasksHoweverTheyAreSpelled) {
  const Problem problem{1, 2, 2, 100, 110, 16, 16};
  for (const float shut : {-INFINITY, -FLT_MAX, -1e4F}) {
    expect_kernels_match_reference(attention(), problem.inputs(causal_mask(100, 110, 10, shut)));
  }
}

TEST(AttentionKernel, TreatsAQueryThatSeesNoKeyAsTheDefinitionDoes) {
  const Problem problem{1, 2, 1, 40, 40, 4, 4};
  for (const bool zeroes : {false, true}) {
    // The first gives NaN or zero; the second swamps the scores, and gives the mean of the values.
    for (const float shut : {-INFINITY, -FLT_MAX}) {
      expect_kernels_match_reference(attention({1, zeroes}),
                                     problem.inputs(causal_mask(40, 40, -3, shut)));
    }
  }
}

TEST(AttentionKernel, KeepsANaNInAnyInput) {
  for (const int64_t queries : {1, 30}) {
    for (int input = 0; input < 4; ++input) {
      Tensors inputs =
          Problem{1, 2, 2, queries, 21, 5, 6}.inputs(random_floats({1, 2, queries, 21}));
      inputs[input] = with_element(inputs[input], -1, NAN);
      expect_kernels_match_reference(attention(), inputs);
    }
  }
}

TEST(AttentionKernel, MergesSpansOfKeysForOnePosition) {
  for (const Problem& problem : std::vector<Problem>{{1, 9, 3, 1, 1, 64, 64},
                                                     {1, 9, 3, 1, 701, 64, 64},
                                                     {2, 8, 1, 1, 256, 16, 80},
                                                     {3, 2, 2, 1, 129, 32, 16}}) {
    expect_kernels_match_reference(attention(), problem.inputs());
    const Tensor bias = random_floats({problem.batch, problem.heads, 1, problem.keys}, 4, -90, 90);
    expect_kernels_match_reference(attention({-0.7}), problem.inputs(bias));
  }
}

TEST(AttentionKernel, CopesWithSpansThatAreShutOutOrHoldANaN) {
  const Problem problem{4, 2, 1, 1, 400, 16, 16};
  for (const bool zeroes : {false, true}) {
    for (const float shut : {-INFINITY, -FLT_MAX}) {
      // Padded on the left, on the right, on both sides, and throughout.
      const Tensor mask = Tensor::zeros(DType::F32, {4, 1, 1, 400});
      for (const auto [first, end] : {std::pair(0, 300), {405, 1000}, {1001, 1600}}) {
        std::ranges::fill(mask.mutable_values<float>().subspan(first, end - first), shut);
      }
      expect_kernels_match_reference(attention({1, zeroes}), problem.inputs(mask));
    }
    for (int input = 0; input < 4; ++input) {
      Tensors inputs = problem.inputs(random_floats({4, 1, 1, 400}));
      inputs[input] = with_element(inputs[input], -1, NAN);
      expect_kernels_match_reference(attention({1, zeroes}), inputs);
    }
  }
}

TEST(AttentionKernel, SurvivesScoresWhoseExponentialsWouldOverflow) {
  Tensors inputs = Problem{1, 1, 1, 9, 20, 1, 4}.inputs();
  inputs[0] = random_floats({1, 1, 9, 1}, 5, -1e6F, 1e6F);
  expect_kernels_match_reference(attention({1}), inputs);
}

TEST(AttentionKernel, ReadsHeadsStraightFromOneProjection) {
  for (const int64_t positions : {1, 2, 37}) {
    const auto from_projection = [&](Inputs x) {
      Values parts;
      for (int part = 0; part < 3; ++part) {
        parts.push_back(swap_heads_and_positions(slice(x[0], 2, 3 * part, 3)));
      }
      return wire(Attention{0.25}, parts);
    };
    EXPECT_THAT(
        expect_kernels_match_reference(from_projection, {random_floats({2, positions, 9, 16})}),
        SizeIs(1));
  }
}

}  // namespace
}  // namespace infer::test
