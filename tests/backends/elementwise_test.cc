#include "ops/elementwise.h"

#include <gmock/gmock.h>

#include <cfloat>
#include <cmath>

#include "ops/quantize.h"
#include "ops/views.h"
#include "support/kernels.h"

namespace infer::test {
namespace {

using testing::SizeIs;

const std::vector<float> kSpecial{0,     1,      -1,      0.5F,     -0.5F,    1.5F,      2.5F,
                                  -2.5F, 3,      -3,      88,       89,       -104,      8388609,
                                  1e30F, -1e30F, FLT_MAX, -FLT_MAX, INFINITY, -INFINITY, NAN};

/// Special numbers, an even sweep of the busy range, and both signs of every order of magnitude.
Tensor sweep() {
  std::vector<float> numbers = kSpecial;
  for (int step = -4000; step <= 4000; ++step) numbers.push_back(static_cast<float>(step) / 317);
  for (int step = -2500; step <= 2500; ++step) {
    numbers.push_back(std::pow(1.035F, static_cast<float>(step)));
    numbers.push_back(-numbers.back());
  }
  return Tensor::copy(numbers, {std::ssize(numbers)});
}

/// Results below the least normal float are flushed to zero.
constexpr Tolerance kFewUlps{8 * FLT_EPSILON, FLT_MIN};

Tolerance accuracy_of(Fn fn) {
  switch (fn) {
    case Fn::Sin:
    case Fn::Cos: return {kFewUlps.relative, FLT_EPSILON};  // Near their zeros.
    case Fn::Gelu:
    case Fn::GeluTanh:
    case Fn::HardSwish: return {kFewUlps.relative, 4 * FLT_EPSILON};  // In their negative tails.
    case Fn::Silu: return {kFewUlps.relative, 100 * FLT_MIN};         // The sigmoid is flushed.
    default: return kFewUlps;
  }
}

/// Calls `check(fn)` for each function of floats that has this arity.
template <class Check>
void for_each_function(int arity, const Check& check) {
  for (int number = static_cast<int>(Fn::Cast) + 1; number <= static_cast<int>(Fn::Where);
       ++number) {
    const Function& function = function_of(static_cast<Fn>(number));
    if (function.arity != arity || !function.on_floats) continue;
    SCOPED_TRACE(function.name);
    check(function.fn);
  }
}

TEST(ElementwiseKernel, ComputesEveryUnaryFunctionAccurately) {
  for_each_function(1, [](Fn fn) {
    expect_kernels_match_reference([&](Inputs x) { return apply(fn, {x[0]}); }, {sweep()},
                                   accuracy_of(fn));
  });
}

TEST(ElementwiseKernel, ComputesEveryBinaryFunctionOnEveryPairOfSpecialNumbers) {
  const int64_t count = std::ssize(kSpecial);
  for_each_function(2, [&](Fn fn) {
    expect_kernels_match_reference(
        [&](Inputs x) { return apply(fn, {x[0], x[1]}); },
        {Tensor::copy(kSpecial, {count, 1}), Tensor::copy(kSpecial, {count})}, kFewUlps);
  });
}

TEST(ElementwiseKernel, RaisesToPowersAccurately) {
  const std::vector<float> exponents{-7, -2.5F, -1e-3F, 0.3F, 1.7F, 4, 5, 31.3F};
  expect_kernels_match_reference([](Inputs x) { return apply(Fn::Pow, {x[0], x[1]}); },
                                 {sweep(), Tensor::copy(exponents, {std::ssize(exponents), 1})},
                                 kFewUlps);
}

TEST(ElementwiseKernel, ChainsCheapInstructionsOnRowsOfAnyLength) {
  const auto chain = [](Inputs x) {
    const Value level = clamp(apply(Fn::Round, {x[0] / x[1] * 8}) - x[2], -5, 5);
    return apply(Fn::Max, {x[0], level + 1}) * level;
  };
  for (const int64_t length : {5, 128, 300, 1100}) {
    expect_kernels_match_reference(
        chain, {with_element(random_floats({7, length}), 3, NAN), random_floats({7, 1}, 2, 1, 2),
                random_floats({length}, 3)});
  }
}

TEST(ElementwiseKernel, ComputesOnEveryIntegerType) {
  using enum DType;
  const auto every_function = [](Inputs x) {
    Values results;
    for (const Fn fn : {Fn::Add, Fn::Sub, Fn::Mul, Fn::Div, Fn::Mod, Fn::Max, Fn::Less, Fn::Xor}) {
      results.push_back(apply(fn, {x[0], x[1]}));
    }
    results.insert(results.end(), {apply(Fn::ShiftLeft, x[0], 3), apply(Fn::ShiftRight, x[0], 3),
                                   cast(x[0], F32), cast(x[0], I8), cast(x[0], U64)});
    return results;
  };
  for (const DType dtype : {I16, U16, U32, U64}) {
    SCOPED_TRACE(name_of(dtype));
    expect_kernels_match_reference(every_function,
                                   {random_floats({300}, 1, -1e6F, 1e6F).cast(I64).cast(dtype),
                                    random_floats({300}, 2, -900, -1).cast(I64).cast(dtype)},
                                   kExact);
  }
}

TEST(QuantizeKernel, RoundsAndSaturatesEveryNumber) {
  for (const auto& [dtype, zero] : {std::pair(DType::U8, 100), {DType::I8, 0}, {DType::I8, -3}}) {
    const auto levels = [&](Inputs x) {
      return quantize(x[0], scalar_like(x[0], 0.0625),
                      constant(x[0], Tensor::scalar(zero).cast(dtype)));
    };
    EXPECT_THAT(expect_kernels_match_reference(levels, {sweep()}, kExact),
                testing::ElementsAre("quantize"));
  }
}

TEST(ElementwiseKernel, BroadcastsEveryWay) {
  for (const auto& [left, right] :
       std::vector<std::pair<Shape, Shape>>{{{}, {}},
                                            {{3000}, {}},
                                            {{700, 3}, {3}},
                                            {{700, 3}, {700, 1}},
                                            {{5, 1}, {1, 2100}},
                                            {{4, 1, 9, 1}, {3, 1, 17}},
                                            {{3, 50, 2, 9}, {1, 50, 1, 9}},
                                            {{3, 50, 1, 9}, {3, 1, 2, 9}},
                                            {{90, 30, 7}, {90, 1, 7}}}) {
    expect_kernels_match_reference([](Inputs x) { return (x[0] - x[1]) * x[0]; },
                                   {random_floats(left), random_floats(right, 2)});
  }
}

TEST(ElementwiseKernel, ReadsViews) {
  expect_kernels_match_reference(
      [](Inputs x) {
        return slice(x[0], 1, 19, 20, -1) * move_axis(x[0], 0, 1) + slice(x[0], 2, 19, 20, -1) -
               move_axis(x[0], 2, 0) * slice(x[0], 2, 5, 1);
      },
      {random_floats({20, 20, 20})});
}

TEST(ElementwiseKernel, RunsLogicAndCastsInOneChain) {
  const Tensors inputs{with_element(random_floats({9, 150}), 3, NAN),
                       random_floats({9, 150}, 2, -2, 2).cast(DType::I64),
                       random_floats({9, 1}, 3, 0, 2).cast(DType::U8).cast(DType::Bool)};
  for (const DType result : {DType::F32, DType::Bool, DType::I32, DType::F64}) {
    const auto chain = [&](Inputs x) {
      const Value is_low = apply(Fn::Less, {x[0], cast(x[1], DType::F32)});
      return cast(where(apply(Fn::Xor, {is_low, x[2]}), x[0] * 8, scalar_like(x[0], 0)), result);
    };
    EXPECT_THAT(expect_kernels_match_reference(chain, inputs, kExact), SizeIs(1));
  }
}

TEST(ElementwiseKernel, RoundsAtEachCastInAChain) {
  for (const DType between : {DType::F16, DType::I32, DType::Bool}) {
    expect_kernels_match_reference(
        [&](Inputs x) { return cast(cast(x[0] * 4, between), DType::F32) * 2; },
        {random_floats({100})}, kExact);
  }
}

TEST(ElementwiseKernel, SplitsAChainThatHasTooManyInputsOrSteps) {
  Tensors inputs;
  for (unsigned seed = 0; seed < 30; ++seed) inputs.push_back(random_floats({40, 70}, seed));
  expect_kernels_match_reference(
      [](Inputs x) {
        Value total = x[0];
        for (const Value& next : x) total = apply(Fn::Tanh, {total * next + x[1]}) - next;
        return total;
      },
      inputs);
}

}  // namespace
}  // namespace infer::test
