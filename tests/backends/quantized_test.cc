#include <gmock/gmock.h>

#include <cmath>

#include "backends/cpu/processor.h"
#include "ops/block_matmul.h"
#include "ops/elementwise.h"
#include "ops/integer_product.h"
#include "ops/matmul.h"
#include "ops/views.h"
#include "runtime/engine.h"
#include "support/expect.h"
#include "support/kernels.h"

namespace infer::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;

Tensor random_bytes(DType dtype, const Shape& shape, unsigned seed = 1) {
  const auto [low, high] = bounds_of(dtype).value();
  return random_floats(shape, seed, float(low) - 1, float(high) + 1).cast(dtype);
}

Tensor filled(DType dtype, const Shape& shape, double number) {
  return Tensor::scalar(number).cast(dtype).view(shape, Shape(shape.size())).clone();
}

Value number(Value neighbour, DType dtype, double value) {
  return constant(neighbour, filled(dtype, {}, value));
}

TEST(IntegerKernel, DoesNotSaturateOnExtremeLevels) {
  for (const DType dtype : {DType::U8, DType::I8}) {
    const auto [low, high] = bounds_of(dtype).value();
    for (const double level : {low, high}) {
      const auto product = [&](Inputs x) {
        const Value weights = constant(x[0], filled(dtype, {5000, 70}, level));
        return integer_matmul({x[0], {}, number(x[0], DType::U8, 0)},
                              {weights, {}, number(x[0], dtype, 0)}, DType::I32);
      };
      const Tensors inputs{filled(DType::U8, {7, 5000}, 255)};
      for_each_instruction_set([&] {
        Runner runner(product, inputs);
        EXPECT_THAT(elements<int32_t>(runner.run(inputs)[0]), Each(int(5000 * 255 * level)));
        EXPECT_THAT(runner.kernels(), ElementsAre("byte gemm"));
      });
    }
  }
}

TEST(IntegerKernel, IsExactOnEitherSideOfWhatAPairOfProductsCanHold) {
  // Most weights are small. Here and there two neighbours reach 128 together, or just pass it.
  Tensor weights = random_floats({256, 70}, 3, -20, 20).cast(DType::I8);
  for (int64_t at = 0; at < 40; ++at) {
    const int sign = at % 2 == 0 ? 1 : -1;
    const std::span pair = weights.mutable_values<int8_t>().subspan(at * 6 * 70 + at * 7 % 70);
    pair[0] = static_cast<int8_t>(sign * 100);
    pair[70] = static_cast<int8_t>(sign * (28 + at / 2 % 2));
  }
  const auto product = [&](Inputs x) {
    return integer_matmul({x[0], {}, number(x[0], DType::U8, 0)},
                          {constant(x[0], weights), {}, number(x[0], DType::I8, 0)}, DType::I32);
  };
  expect_kernels_match_reference(product, {filled(DType::U8, {9, 256}, 255)}, kExact);
}

#ifdef __x86_64__
TEST(IntegerKernel, LeavesLargeProductsToOneDnnWhereThatHasBetterInstructions) {
  if (!__builtin_cpu_supports("avx512vnni")) GTEST_SKIP() << "oneDNN's sums would saturate here";
  const cpu::Processor own = cpu::processor();
  cpu::processor().has_other_byte_products = true;
  for (const int64_t depth : {64, 4480}) {
    const auto product = [&](Inputs x) {
      const Quantized weights{constant(x[0], random_bytes(DType::U8, {depth, 128}, 3)),
                              {},
                              constant(x[0], random_bytes(DType::U8, {128}, 4))};
      return integer_matmul({x[0], {}, x[1]}, weights, DType::I32);
    };
    const Tensors inputs{random_bytes(DType::U8, {37, depth}), filled(DType::U8, {}, 77)};
    expect_kernels_match_reference(product, inputs, kExact);
    Runner runner(product, inputs);
    runner.run(inputs);
    EXPECT_EQ(runner.first_stage().steps().back().launch->method, "oneDNN bytes");
  }
  cpu::processor() = own;
}
#endif

TEST(IntegerKernel, MultipliesAnyMixOfSignsZerosAndSizes) {
  for (const DType left : {DType::U8, DType::I8}) {
    for (const DType right : {DType::U8, DType::I8}) {
      for (const Shape& sizes : {Shape{1, 4, 1}, {5, 37, 20}, {14, 1200, 100}, {50, 64, 48}}) {
        const auto product = [&](Inputs x) {
          const Quantized weights{constant(x[0], random_bytes(right, {sizes[1], sizes[2]}, 3)),
                                  {},
                                  constant(x[0], random_bytes(right, {sizes[2]}, 4))};
          return integer_matmul({x[0], {}, x[1]}, weights, DType::I32);
        };
        const Tensors inputs{random_bytes(left, {sizes[0], sizes[1]}), random_bytes(left, {}, 2)};
        EXPECT_THAT(expect_kernels_match_reference(product, inputs, kExact), Contains("byte gemm"));
      }
    }
  }
}

TEST(IntegerKernel, MultipliesTwoInputsBeyondThePrecisionOfFloats) {
  const auto product = [](Inputs x) {
    const Value zero = number(x[0], DType::U8, 0);
    return integer_matmul({x[0], {}, zero}, {x[1], {}, zero}, DType::I32);
  };
  expect_kernels_match_reference(
      product, {random_bytes(DType::U8, {2, 3, 1500}), random_bytes(DType::U8, {2, 1500, 9}, 2)},
      kExact);
}

TEST(IntegerKernel, ConvolvesExactlyAndPadsWithTheZero) {
  struct Case {
    int64_t channels;
    int64_t groups;
    int64_t stride;
  };
  for (const Case c : {Case{3, 1, 1}, {3, 1, 2}, {6, 1, 2}, {32, 1, 1}, {72, 72, 1}}) {
    const auto convolve = [&](Inputs x) {
      const WindowAxis axis{3, c.stride, 1, 1, 2};
      const Quantized filters{
          constant(x[0], random_bytes(DType::U8, {72, c.channels / c.groups, 3, 3}, 3)),
          {},
          constant(x[0], random_bytes(DType::U8, {72, 1, 1, 1}, 4))};
      return integer_conv({{{axis, axis}}, c.groups}, {x[0], {}, x[1]}, filters, DType::F32);
    };
    expect_kernels_match_reference(
        convolve, {random_bytes(DType::U8, {2, c.channels, 11, 9}), filled(DType::U8, {}, 255)},
        kExact);
  }
}

TEST(IntegerKernel, GivesItsWeightsBackToALaterPlan) {
  const Tensor weights = random_bytes(DType::U8, {8, 70}, 3);
  const auto product = [&](Inputs x) {
    const Value zero = number(x[0], DType::U8, 9);
    const Value levels = constant(x[0], weights.clone());
    return x[0].size(0) == 1 ? levels
                             : integer_matmul({x[0], {}, zero}, {levels, {}, zero}, DType::I32);
  };
  Runner runner(product, {random_bytes(DType::U8, {3, 8})});
  runner.run({random_bytes(DType::U8, {3, 8})});
  EXPECT_TRUE(have_same_bits(runner.run({random_bytes(DType::U8, {1, 8})})[0], weights));
}

TEST(DynamicQuantize, MatchesItsDefinition) {
  const auto quantized = [](Inputs x) { return x[0].graph().wire(DynamicQuantize{}, x); };
  for (const Tensor& x : {random_floats({3, 7001}), random_floats({5}, 1, 2, 9),
                          random_floats({40}, 1, -9, -2), Tensor::zeros(DType::F32, {4})}) {
    expect_kernels_match_reference(quantized, {x}, kExact);
  }
  const Tensors spoilt{with_element(random_floats({100}), 50, NAN)};
  EXPECT_TRUE(std::isnan(Runner(quantized, spoilt).run(spoilt)[1].values<float>()[0]));
}

TEST(QuantizedFusion, TurnsDequantizedLayersIntoIntegerKernels) {
  // Scales that are powers of two keep every step exact, so no level may differ.
  const auto layers = [](Inputs x) {
    const Value scale = number(x[0], DType::F32, 0.125);
    const Value zero = number(x[0], DType::I8, -7);
    Value y = x[0];
    for (const unsigned seed : {3, 4}) {
      const Value weights =
          dequantize({constant(y, random_bytes(DType::I8, {24, 24}, seed)),
                      constant(y, filled(DType::F32, {24, 1}, 0x1p-8)), number(y, DType::I8, 0)});
      y = dequantize({quantize(y, scale, zero), scale, zero});
      y = apply(Fn::Max, matmul(y, transpose_matrices(weights)) + 0.5, 0);
    }
    return y;
  };
  const auto kernels =
      expect_kernels_match_reference(layers, {random_floats({9, 24}, 1, -9, 9)}, kExact);
  EXPECT_EQ(std::ranges::count(kernels, "byte gemm"), 2);
  EXPECT_LE(kernels.size(), 4);
}

TEST(QuantizedFusion, StoresBytesAsACastWould) {
  // The sums reach far past both ends of a byte, and the deep product would be cut into chunks.
  for (const Shape& sizes : {Shape{1, 4, 1}, {13, 36, 20}, {9, 9000, 131}}) {
    const auto product = [&](Inputs x) {
      const Quantized weights{constant(x[0], random_bytes(DType::I8, {sizes[1], sizes[2]}, 3)),
                              {},
                              number(x[0], DType::I8, 0)};
      const Value sums =
          integer_matmul({x[0], {}, number(x[0], DType::U8, 120)}, weights, DType::F32);
      return cast(sums * 0x1p-7 + x[1], DType::U8);
    };
    Tensor residual = filled(DType::F32, {sizes[0], sizes[2]}, 100);
    residual = with_element(with_element(residual, residual.size() / 2, INFINITY), 0, NAN);
    const Tensors inputs{random_bytes(DType::U8, {sizes[0], sizes[1]}), residual};
    EXPECT_THAT(expect_kernels_match_reference(product, inputs, kExact), ElementsAre("byte gemm"));
  }
}

TEST(QuantizedFusion, PassesOnlyBytesBetweenTheConvolutionsOfABlock) {
  for (const int64_t stride : {1, 2}) {
    const auto block = [&](Inputs x) {
      const Value scale = number(x[0], DType::F32, 0.125);
      const Value zero = number(x[0], DType::U8, 100);
      const auto layer = [&](Value y, WindowAxis axis, int64_t outputs, int64_t groups) {
        const Shape shape{outputs, ask_value(y.size(1)) / groups, axis.size, axis.size};
        const Value filters = dequantize({constant(y, random_bytes(DType::I8, shape, 3)),
                                          number(y, DType::F32, 0x1p-8), number(y, DType::I8, 0)});
        const Value sums =
            wire(Conv{{{axis, axis}}, groups}, {dequantize({y, scale, zero}), filters});
        return quantize(sums + 0.5, scale, zero);
      };
      const Value expanded = layer(move_axis(x[0], -1, 1), {3, 1, 1, 1, 1}, 84, 1);
      return move_axis(layer(layer(expanded, {3, stride, 1, 1, 1}, 84, 84), {1}, 12, 1), 1, -1);
    };
    const auto kernels =
        expect_kernels_match_reference(block, {random_bytes(DType::U8, {2, 11, 19, 8})}, kExact);
    if (cpu::processor().has_other_byte_products) continue;
    EXPECT_THAT(kernels, ElementsAre("gemm, sliding window", "byte gemm"));
  }
}

Wiring block_product(BlockMatMul op, int64_t block, int64_t columns, bool has_zeros) {
  return [=](Inputs x) {
    const int64_t blocks = ask_value(x[0].size(-1)) / block;
    Values inputs{x[0],
                  constant(x[0], random_bytes(DType::U8, {columns, blocks, block * op.bits / 8})),
                  weight(x[0], {columns, blocks}) / op.middle_level()};
    if (has_zeros) inputs.push_back(weight(x[0], {columns, blocks}, 7) + op.middle_level());
    return wire(op, inputs) + weight(x[0], {columns}, 8);
  };
}

TEST(BlockKernel, MultipliesFloats) {
  for (const int bits : {4, 8}) {
    for (const int64_t rows : {1, 2, 5, 200}) {
      EXPECT_THAT(expect_kernels_match_reference(block_product({bits}, 32, 43, rows % 2 == 1),
                                                 {random_floats({rows, 320})}, {1e-5, 5e-5}),
                  ElementsAre("blocks"));
    }
  }
}

TEST(BlockKernel, IsExactOnActivationsThatInt8Holds) {
  for (const int bits : {4, 8}) {
    for (const int64_t block : {16, 128}) {
      const Tensor x =
          random_floats({block == 16 ? 1 : 9, 256}, 1, -127, 127).cast(DType::I8).cast(DType::F32);
      for (int64_t at = 0; at < x.size(); at += block) x.mutable_values<float>()[at] = -127;
      // What is left is the rounding of sums in the thousands.
      EXPECT_THAT(expect_kernels_match_reference(block_product({bits, true}, block, 50, bits == 4),
                                                 {x}, {1e-5, 5e-3}),
                  ElementsAre("blocks, int8"));
    }
  }
}

TEST(BlockKernel, DoesNotHideANaNInInt8) {
  const auto is_nan = testing::IsNan();
  for (const float bad : {NAN, INFINITY}) {
    const Tensors inputs{with_element(random_floats({1, 64}), 37, bad)};
    for_each_instruction_set([&] {
      Runner runner(block_product({4, true}, 32, 5, false), inputs);
      EXPECT_THAT(elements<float>(runner.run(inputs)[0]), Each(is_nan));
    });
  }
}

TEST(NarrowTypes, AreConvertedAsTheReferenceDoes) {
  const Tensor special = Tensor::copy<float>(
      {NAN, INFINITY, -INFINITY, 65519, 65520, 1e-7, 1.00390625, 1.01171875, -0.9, 255.9, -129, 0},
      {12});
  for (const DType dtype : {DType::F16, DType::BF16, DType::U8, DType::I8, DType::Bool}) {
    for (const Tensor& x : {special, random_floats({101}, 1, -300, 300)}) {
      expect_kernels_match_reference([&](Inputs in) { return cast(in[0], dtype); }, {x}, kExact);
      expect_kernels_match_reference([](Inputs in) { return cast(in[0], DType::F32); },
                                     {x.cast(dtype)}, kExact);
    }
  }
}

TEST(HalfFloats, AreComputedOnInFloat32) {
  for (const DType half : {DType::F16, DType::BF16}) {
    const auto layers = [&](DType dtype) {
      return [=](Inputs x) {
        const Value weights = constant(x[0], random_floats({40, 40}, 5).cast(half).cast(dtype));
        const Value hidden = apply(Fn::Tanh, {matmul(cast(x[0], dtype), weights)});
        return cast(matmul(reshape(hidden, {2, 3, 40}), weights), DType::F32);
      };
    };
    const Tensors inputs{random_floats({6, 40}).cast(half)};
    Runner runner(layers(half), inputs);
    EXPECT_TRUE(are_close(runner.run(inputs), reference(layers(DType::F32), inputs)));
    EXPECT_THAT(runner.steps(), ElementsAre("Cast", "MatMul", "MatMul"));
  }
}

TEST(HalfFloats, AreRoundedWhereTheModelSaysSo) {
  const auto wiring = [](Inputs x) { return cast(cast(x[0], DType::F16) * 2, DType::F32); };
  const Tensors inputs{Tensor::copy<float>({1.0001, 1e6}, {2})};
  EXPECT_THAT(elements<float>(Runner(wiring, inputs).run(inputs)[0]), ElementsAre(2, INFINITY));
}

}  // namespace
}  // namespace infer::test
