// How far element-wise fusions reach.

#include <gmock/gmock.h>

#include "ops/concat.h"
#include "ops/elementwise.h"
#include "ops/iota.h"
#include "ops/matmul.h"
#include "ops/views.h"
#include "optim/optimized.h"

namespace infer::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;
using testing::StartsWith;

/// Rotates after cutting the last axis at `cut`. Real models cut it in the middle.
Wiring rotary(int64_t cut) {
  return [cut](Inputs x) {
    const int64_t rest = ask_value(x[0].size(-1)) - cut;
    const Value rotated = concat({-slice(x[0], -1, cut, rest), slice(x[0], -1, 0, cut)}, -1);
    return x[0] * x[1] + rotated * x[2];
  };
}

TEST(RotaryEmbedding, BecomesElementwiseWork) {
  for (const Shape& table : {Shape{1, 5, 8}, {3, 5, 1}}) {
    const auto plan = optimized(
        rotary(4), {random_floats({3, 5, 8}), random_floats(table, 2), random_floats(table, 3)});
    EXPECT_THAT(plan.patches, Contains(StartsWith("fuse-rotary-embedding")));
    EXPECT_THAT(plan.steps, Not(Contains("Concat")));
  }
}

TEST(RotaryEmbedding, IsLeftIfThePartsAreNotHalves) {
  const Shape shape{3, 5, 8};
  const auto plan = optimized(
      rotary(3), {random_floats(shape), random_floats(shape, 2), random_floats(shape, 3)});
  EXPECT_THAT(plan.patches, Not(Contains(StartsWith("fuse-rotary-embedding"))));
}

Value projection(Value x) { return matmul(reshape(x, {6, 8}), weight(x, {8, 20})); }

TEST(Epilogues, ReachAcrossAReshape) {
  const auto layer = [](Inputs x) {
    return apply(Fn::Gelu, {reshape(projection(x[0]), {2, 3, 20}) + weight(x[0], {20})}) + x[1];
  };
  EXPECT_THAT(optimized(layer, {random_floats({6, 8}), random_floats({2, 3, 20}, 2)}).steps,
              ElementsAre("MatMul"));
}

TEST(Epilogues, ReachAcrossATranspose) {
  const auto layer = [](Inputs x) {
    return transpose_matrices(projection(x[0])) * weight(x[0], {20, 1});
  };
  EXPECT_THAT(optimized(layer, {random_floats({6, 8})}).steps, ElementsAre("MatMul", "Transpose"));
}

TEST(Epilogues, StopAtAReshapeThatChangesWhatARowIs) {
  const auto layer = [](Inputs x) {
    return reshape(projection(x[0]), {12, 10}) + weight(x[0], {10});
  };
  EXPECT_THAT(optimized(layer, {random_floats({6, 8})}).steps, ElementsAre("MatMul", "Add"));
}

TEST(Chains, LeaveWhatDependsOnSizesAloneToBeHoisted) {
  const auto layer = [](Inputs x) {
    return x[0] + exp(cast(iota(x[0].graph(), x[0].size(0)), DType::F32) / -64);
  };
  EXPECT_THAT(optimized(layer, {random_floats({100})}).steps, ElementsAre("Add"));
}

}  // namespace
}  // namespace infer::test
