#include "ops/matmul.h"

#include <gmock/gmock.h>

#include <cmath>

#include "ops/elementwise.h"
#include "ops/views.h"
#include "runtime/engine.h"
#include "support/kernels.h"

namespace infer::test {
namespace {

using testing::SizeIs;

Value product_of_inputs(Inputs x) { return matmul(x[0], x[1]); }

TEST(MatMulKernel, CoversEveryEdgeOfATile) {
  for (const int64_t rows : {1, 2, 5, 6, 7, 8, 9, 13, 50}) {
    for (const int64_t columns : {1, 3, 8, 15, 16, 17, 33, 48, 64, 65, 131}) {
      const int64_t depth = 1 + (rows * 7 + columns) % 19;
      expect_kernels_match_reference(
          [&](Inputs x) {
            return Values{matmul(x[0], weight(x[0], {depth, columns})), matmul(x[0], x[1])};
          },
          {random_floats({rows, depth}), random_floats({depth, columns}, 2)});
    }
  }
}

TEST(MatMulKernel, SplitsDeepTallAndWideProducts) {
  for (const auto& [rows, depth, columns] : std::vector<std::array<int64_t, 3>>{
           {7, 4500, 70}, {1700, 9, 20}, {1, 300, 1100}, {101, 400, 390}}) {
    // A sum that is split must still go through its epilogue just once.
    expect_kernels_match_reference(
        [&](Inputs x) { return matmul(x[0], weight(x[0], {depth, columns})) * 0.5 + x[1]; },
        {random_floats({rows, depth}), random_floats({rows, columns}, 2)}, {.absolute = 1e-4});
  }
}

TEST(MatMulKernel, SumsAlongTheLanesForAFewColumns) {
  for (const auto& [rows, depth, columns] : std::vector<std::array<int64_t, 3>>{{49, 37, 1},
                                                                                {53, 300, 3},
                                                                                {50, 5000, 2},
                                                                                {61, 130, 65},
                                                                                {49, 24, 4},
                                                                                {55, 96, 6},
                                                                                {51, 42, 7},
                                                                                {50, 128, 12},
                                                                                {57, 126, 11},
                                                                                {103, 96, 24},
                                                                                {50, 97, 24},
                                                                                {52, 100, 84}}) {
    expect_kernels_match_reference(
        [&](Inputs x) { return apply(Fn::Tanh, {matmul(x[0], x[1]) * 0.125 + x[2]}); },
        {random_floats({rows, depth}), random_floats({depth, columns}, 2),
         random_floats({rows, columns}, 3)});
  }
}

TEST(MatMulKernel, WidensWeightsThatAreStoredInSixteenBits) {
  for (const DType precision : {DType::F16, DType::BF16}) {
    const Tensor matrix = with_element(random_floats({700, 75}), 5, 1e-6F).cast(precision);
    for (const int64_t rows : {1, 3, 60}) {
      const auto products = [&](Inputs x) {
        const Value widened = constant(x[0], matrix.cast(DType::F32));
        const Value narrow = cast(constant(x[0], matrix), DType::F32);
        return Values{matmul(x[0], widened),
                      matmul(slice(x[0], 1, 0, 75), transpose_matrices(narrow))};
      };
      expect_kernels_match_reference(products, {random_floats({rows, 700})}, {.absolute = 1e-4});
    }
  }
}

TEST(MatMulKernel, CodesBfloat16InTwelveBitsAndLosesNothing) {
  Tensor matrix = random_floats({1100, 128});
  for (const auto& [position, value] : std::vector<std::pair<int64_t, float>>{{0, 1e-9F},
                                                                              {5, 0},
                                                                              {77, -0.0F},
                                                                              {700, -3e-30F},
                                                                              {9000, 1e-39F},
                                                                              {-1, 2e-7F},
                                                                              {-130, 40}}) {
    matrix = with_element(matrix, position, value);
  }
  matrix = matrix.cast(DType::BF16).cast(DType::F32);
  // With rows of the identity on the left, each result is one weight.
  const auto product_or_weights = [&](Inputs x) {
    const Value weights = constant(x[0], matrix);
    return ask_equal(x[0].size(1), 1)
               ? apply(Fn::Where, {cast(x[0], DType::Bool), weights, -weights})
               : matmul(x[0], weights);
  };
  for (const int64_t rows : {1, 2, 3, 4, 5, 60}) {
    Tensor picks = Tensor::zeros(DType::F32, {rows, 1100});
    for (int64_t row = 0; row < rows; ++row) {
      picks.mutable_values<float>()[row * 1100 + std::array{0, 1099, 5, 1098}[row % 4]] = 1;
    }
    expect_kernels_match_reference(product_or_weights, {picks}, kExact);
    expect_kernels_match_reference(product_or_weights, {random_floats({rows, 1100})},
                                   {.absolute = 1e-4});
  }

  expect_kernels_match_reference(product_or_weights,
                                 {with_element(random_floats({2, 1100}), 1099, INFINITY)},
                                 {.absolute = 1e-4});

  for_each_instruction_set([&] {
    Runner runner(product_or_weights, {random_floats({2, 1100})});
    runner.run({random_floats({2, 1100})});
    EXPECT_LT(runner.engine().heap().bytes_in_use(), matrix.size() * 7 / 4);
    EXPECT_TRUE(have_same_bits(runner.run({random_floats({1, 1}, 1, 1, 1)})[0], matrix));
  });
}

TEST(MatMulKernel, BroadcastsBatches) {
  for (const auto& [left, right] :
       std::vector<std::pair<Shape, Shape>>{{{2, 3, 5, 7}, {2, 3, 7, 19}},
                                            {{2, 1, 5, 7}, {1, 3, 7, 19}},
                                            {{5, 7}, {4, 7, 2}},
                                            {{4, 5, 7}, {7, 2}},
                                            {{7}, {3, 7, 4}},
                                            {{3, 4, 7}, {7}},
                                            {{7}, {7}},
                                            {{40, 33, 31}, {40, 31, 35}}}) {
    expect_kernels_match_reference(product_of_inputs,
                                   {random_floats(left), random_floats(right, 2)});
    expect_kernels_match_reference([&](Inputs x) { return matmul(x[0], weight(x[0], right)); },
                                   {random_floats(left)});
  }
}

TEST(MatMulKernel, ReadsViews) {
  const std::vector<Value (*)(Value)> views{
      transpose_matrices,
      [](Value x) { return move_axis(x, 0, 1); },
      [](Value x) { return move_axis(x, 0, 2); },
      [](Value x) { return slice(x, 1, 17, 18, -1); },
      [](Value x) { return slice(x, 2, 17, 18, -1); },
      [](Value x) { return broadcast_to(slice(x, 1, 3, 1), x.shape()); },
      [](Value x) { return broadcast_to(slice(x, 2, 3, 1), x.shape()); },
  };
  const Shape cube{18, 18, 18};
  for (const auto view : views) {
    expect_kernels_match_reference(
        [&](Inputs x) {
          return Values{matmul(view(x[0]), x[1]), matmul(x[0], view(x[1])),
                        matmul(x[0], slice(view(weight(x[0], cube)), 0, 2, 1))};
        },
        {random_floats(cube), random_floats(cube, 2)});
  }
}

TEST(MatMulKernel, RunsAnEpilogueWithOperandsOfEveryShapeInOneStep) {
  const std::vector<Value (*)(Value, Value)> epilogues{
      [](Value y, Value z) { return clamp(y * z + z, -0.5, 1); },
      [](Value y, Value z) { return apply(Fn::HardSwish, {y + z}); },
      [](Value y, Value z) { return apply(Fn::Gelu, {y + z}) * z; },
      [](Value y, Value z) { return z - y; },
      [](Value y, Value z) { return (y + z) * y; },
      [](Value y, Value z) { return apply(Fn::Max, {y, z}) + z; },
      [](Value y, Value z) { return apply(Fn::Prelu, {y * 2, z}) / 3; },
  };
  for (const auto epilogue : epilogues) {
    for (const Shape& operand : std::vector<Shape>{{}, {83}, {2, 11, 1}, {2, 11, 83}}) {
      EXPECT_THAT(expect_kernels_match_reference(
                      [&](Inputs x) { return epilogue(matmul(x[0], weight(x[0], {9, 83})), x[1]); },
                      {random_floats({2, 11, 9}), random_floats(operand, 2)}),
                  SizeIs(1));
    }
  }
}

TEST(MatMulKernel, AddsOperandsThatVaryAlongSomeOfTheRows) {
  for (const Shape& operand : std::vector<Shape>{{3, 1, 5}, {1, 3, 5}, {3, 1, 1}, {2, 3, 3, 5}}) {
    expect_kernels_match_reference(
        [](Inputs x) { return matmul(x[0], weight(x[0], {4, 5})) + x[1]; },
        {random_floats({3, 3, 4}), random_floats(operand, 2)});
  }
}

TEST(MatMulKernel, KeepsNaNAndInfinityThroughAnActivation) {
  const Tensor left = with_element(with_element(random_floats({9, 6}), 7, NAN), -1, INFINITY);
  for (const Fn bound : {Fn::Max, Fn::Min}) {
    expect_kernels_match_reference(
        [&](Inputs x) {
          return Values{apply(bound, matmul(x[0], weight(x[0], {6, 21})), 0),
                        apply(bound, matmul(x[0], weight(x[0], {6, 22})), NAN)};
        },
        {left});
  }
}

TEST(MatMulKernel, GivesZerosForAnEmptyDepth) {
  const Tensors inputs{random_floats({3, 0}), random_floats({0, 4})};
  EXPECT_TRUE(is_close(Runner(product_of_inputs, inputs).run(inputs)[0],
                       Tensor::zeros(DType::F32, {3, 4}), kExact));
}

TEST(MatMulKernel, RunsATailOverNarrowRowsAsOne) {
  const auto layer = [](Inputs x) {
    const Value y = matmul(x[0], weight(x[0], {64, 3})) + weight(x[0], {3}, 2);
    // Some of these are out of the range of the quick arcsine.
    return apply(Fn::Asin, {apply(Fn::Floor, {y}) * 0.25}) * x[1];
  };
  // One term in each sum, so that the floor does not hang on their order.
  const Tensor rows = Tensor::zeros(DType::F32, {3000, 64});
  for (int64_t row = 0; row < 3000; ++row) rows.mutable_values<float>()[row * 64 + row % 64] = 8;
  for (const Shape& factors : {Shape{3000, 3}, {3000, 1}, {3}}) {
    expect_kernels_match_reference(layer, {rows, random_floats(factors, 3)});
  }
}

TEST(TypedMatMulKernel, MultipliesFloat64AndWideIntegers) {
  for (const DType dtype : {DType::F64, DType::I32, DType::I64}) {
    for (const auto& [left, right] : std::vector<std::pair<Shape, Shape>>{
             {{1, 3}, {3, 1}}, {{2, 1, 13, 130}, {3, 130, 45}}, {{400, 5}, {5, 7}}}) {
      const auto numbers = [&](const Shape& shape, unsigned seed) {
        return random_floats(shape, seed, -1e5F, 1e5F).cast(DType::I64).cast(dtype);
      };
      expect_kernels_match_reference([](Inputs x) { return matmul(x[0], x[1]); },
                                     {numbers(left, 1), numbers(right, 2)}, kExact);
    }
  }
}

}  // namespace
}  // namespace infer::test
