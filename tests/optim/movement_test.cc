// Work that moves to where there is less of it, or is merged with other work.

#include <gmock/gmock.h>

#include "backends/registry.h"
#include "core/symbols.h"
#include "core/weight_store.h"
#include "ops/attention.h"
#include "ops/block_matmul.h"
#include "ops/concat.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/integer_product.h"
#include "ops/layer_norm.h"
#include "ops/matmul.h"
#include "ops/non_zero.h"
#include "ops/scatter.h"
#include "ops/views.h"
#include "optim/optimize.h"
#include "optim/optimized.h"
#include "runtime/engine.h"

namespace infer::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// A product with a weight of 64 x 64.
using Projection = Value (*)(Value x, unsigned seed);

Value in_floats(Value x, unsigned seed) { return matmul(x, weight(x, {64, 64}, seed)) / 8; }

Value in_blocks(Value x, unsigned seed) {
  const Value levels = cast(weight(x, {64, 2, 16}, seed) * 127 + 128, DType::U8);
  return wire(BlockMatMul{4}, {x, levels, weight(x, {64, 2}, seed) / 64});
}

Value in_bytes(Value x, unsigned seed) {
  const Value scale = scalar_like(x, 0.01);
  const auto bytes = [&](Value y, DType dtype) {
    return Quantized{cast(y, dtype), scale, cast(scalar_like(x, 0), dtype)};
  };
  const Value signs = cast(apply(Fn::Less, x, 0), DType::F32);
  return quantized_matmul(bytes(signs * 9, DType::U8),
                          bytes(weight(x, {64, 64}, seed) * 100, DType::I8));
}

constexpr std::array kProjections{in_floats, in_blocks, in_bytes};

int64_t flops_of(const Wiring& wiring, const Tensors& inputs) {
  Runner runner(wiring, inputs);
  EXPECT_TRUE(are_close(runner.run(inputs), reference(wiring, inputs)));
  int64_t flops = 0;
  for (const Step& step : runner.plan().stages[0].steps) flops += step.flops.hint();
  return flops;
}

TEST(Pushdown, ComputesOnlyTheLastPositionOfADecoder) {
  for (const Projection project : kProjections) {
    const auto head = [=](Inputs x) {
      const auto normalized = [](Value y) { return wire(LayerNorm{2, 1e-5, false}, {y}); };
      const Value inner = normalized(x[0]);
      const Value gated = apply(Fn::Silu, {project(inner, 1)}) * project(inner, 2);
      const Value logits = project(normalized(x[0] + project(gated, 3)), 4);
      return slice(logits, 1, logits.size(1) - 1, 1);
    };
    EXPECT_EQ(flops_of(head, {random_floats({1, 9, 64})}),
              flops_of(head, {random_floats({1, 1, 64})}));
  }
}

TEST(Pushdown, GathersBeforeTheWork) {
  const auto picked = [](Inputs x) { return gather(exp(in_floats(x[0], 1)), x[1], 0); };
  const Tensor rows = Tensor::copy({7, -1}, {2, 1});
  EXPECT_EQ(flops_of(picked, {random_floats({50, 64}), rows}),
            flops_of(picked, {random_floats({10, 64}), rows}));
}

TEST(Pushdown, StopsAtWorkThatIsNeededWhole) {
  const std::vector<Wiring> wirings{
      [](Inputs x) { return slice(wire(LayerNorm{0, 1e-5}, x), 0, 0, 1); },
      [](Inputs x) { return slice(matmul(x[0], weight(x[0], {64, 64})), 1, 0, 1); },
      [](Inputs x) {
        const Value two = constant(x[0], Tensor::copy({1, 0}, {2}));
        return gather(gather(x[0], two, 0), two, 1);
      },
      [](Inputs x) {
        const Value y = exp(x[0]);
        return Values{slice(y, 0, 0, 1), y};
      }};
  for (const Wiring& wiring : wirings) {
    EXPECT_THAT(optimized(wiring, {random_floats({8, 64})}).patches,
                Not(Contains(StartsWith("push-"))));
  }
}

TEST(UnaryWork, MovesToTheSmallerSideOfACopyOrIntoEpilogues) {
  const Tensors inputs{random_floats({8, 64})};
  EXPECT_EQ(flops_of([](Inputs x) { return exp(concat({x[0], x[0]}, 0)); }, inputs), 8 * 64);
  const auto joined = [](Inputs x) {
    return exp(concat({in_floats(x[0], 1), in_floats(x[0], 2)}, 0));
  };
  EXPECT_THAT(optimized(joined, inputs).steps, Not(Contains("Exp")));
}

TEST(UnaryWork, DoesNotDivideByWhatIsNeverPicked) {
  const auto picked = [](Inputs x) { return 12 / gather(x[0], x[1], 0); };
  optimized(picked, {Tensor::copy({0, 3}, {2}), Tensor::copy({1, 1, 1, 1, 1}, {5})});
}

Value attend(Value queries, Value keys, Value values) {
  const auto heads = [](Value y) { return move_axis(reshape(y, {1, y.size(0), 4, 16}), 1, 2); };
  return wire(Attention{0.25}, {heads(queries), heads(keys), heads(values)});
}

TEST(Siblings, BecomeOneProductWithTheirBiases) {
  for (const Projection project : kProjections) {
    const auto layer = [=](Inputs x) {
      const auto biased = [&](unsigned seed) {
        return project(x[0], seed) + weight(x[0], {64}, seed);
      };
      return attend(biased(1), biased(2), biased(3));
    };
    const Optimized plan = optimized(layer, {random_floats({5, 64})});
    EXPECT_THAT(plan.steps, Contains(HasSubstr("MatMul")).Times(1));
    EXPECT_EQ(plan.steps.back(), "Attention");
  }
}

TEST(Siblings, StayApartRatherThanLoseAnEpilogue) {
  const auto layer = [](Inputs x) {
    return attend(apply(Fn::Tanh, {in_floats(x[0], 1)}), in_floats(x[0], 2), in_floats(x[0], 3));
  };
  EXPECT_THAT(optimized(layer, {random_floats({5, 64})}).steps,
              ElementsAre("MatMul", "MatMul", "Attention"));
}

TEST(Siblings, TakeThePlaceOfTheirWeightsAndCanGiveThemBack) {
  constexpr int64_t kDepth = 1024;
  // With one row, the weights are used apart.
  const auto layer = [](Inputs x) {
    const auto project = [&](unsigned seed) {
      const Tensor values = random_floats({64, kDepth}, seed, -0.1, 0.1).cast(DType::BF16);
      return matmul(x[0], transpose_matrices(constant(x[0], values.cast(DType::F32))));
    };
    return x[0].size(0) == 1 ? project(2) : attend(project(1), project(2), project(3));
  };
  const Tensors several{random_floats({3, kDepth})};
  Runner runner(layer, several);
  EXPECT_TRUE(are_close(runner.run(several), reference(layer, several)));
  EXPECT_THAT(runner.steps(), ElementsAre("MatMul", "Attention"));
  EXPECT_LT(runner.engine().heap().bytes_in_use(), 3 * 64 * kDepth * 2 * 1.25);
  const Tensors one{random_floats({1, kDepth})};
  EXPECT_TRUE(are_close(runner.run(one), reference(layer, one)));
}

TEST(Masking, AnAssignmentThroughAMaskBecomesAChoice) {
  const auto assigned = [](Inputs x) {
    const Value mask = apply(Fn::Less, x[0], 0);
    const Value rows = flat_index(move_axis(non_zero(mask), 0, 1), mask.shape());
    const Value all = flatten(x[0], 2);
    return scatter_slices(all, rows, exp(gather(all, rows, 0)) * 2, 0);
  };
  const Optimized plan = optimized(assigned, {random_floats({4, 5})});
  EXPECT_THAT(plan.patches, Contains(StartsWith("scatter-as-where")));
  for (const char* op : {"NonZero", "Gather", "Scatter"}) {
    EXPECT_THAT(plan.steps, Not(Contains(op)));
  }
}

TEST(Optimizer, StopsAfterAnyPatch) {
  const auto patches = [](size_t most) {
    Symbols symbols;
    WeightStore weights;
    Graph graph(symbols, weights);
    const Value x = graph.add_input(0, {DType::F32, {4, 64}});
    graph.add_output(exp(in_floats(x * apply(Fn::Sigmoid, {x}) + 0, 1)));
    return optimize(graph, *open_device("cpu", 1), most).patches;
  };
  const std::vector<std::string> all = patches(SIZE_MAX);
  ASSERT_GE(all.size(), 4);
  for (size_t most = 0; most <= all.size(); ++most) {
    EXPECT_EQ(patches(most), std::vector(all.begin(), all.begin() + std::ptrdiff_t(most)));
  }
}

}  // namespace
}  // namespace infer::test
