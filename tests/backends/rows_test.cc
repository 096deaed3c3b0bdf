// Normalizations, reductions and resizing.

#include <gmock/gmock.h>

#include <cmath>

#include "ops/elementwise.h"
#include "ops/iota.h"
#include "ops/layer_norm.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/softmax.h"
#include "ops/views.h"
#include "support/kernels.h"

namespace infer::test {
namespace {

using testing::SizeIs;

constexpr std::array<int64_t, 10> kLengths{1, 2, 7, 8, 16, 17, 63, 129, 384, 9001};
constexpr std::array kReductions{Reduction::Sum, Reduction::Mean, Reduction::Product,
                                 Reduction::Min, Reduction::Max};

Values normalizations(Value x, int axis) {
  return {wire(Softmax{axis}, {x}), wire(LayerNorm{axis, 1e-5}, {x}),
          wire(LayerNorm{axis, 1e-5, false}, {x}), wire(LogSoftmax{axis}, {x})};
}

TEST(Normalizations, MatchAtEveryLength) {
  for (const int64_t length : kLengths) {
    expect_kernels_match_reference([](Inputs x) { return normalizations(x[0], 1); },
                                   {random_floats({5, length}, 1, -9, 9)});
  }
}

TEST(Normalizations, HaveAKernelAlongEveryAxis) {
  for (int axis = 0; axis < 3; ++axis) {
    expect_kernels_match_reference([&](Inputs x) { return normalizations(x[0], axis); },
                                   {random_floats({4, 19, 35})});
    expect_kernels_match_reference([&](Inputs x) { return wire(Softmax{axis}, x); },
                                   {random_floats({4, 19, 35})});
  }
}

TEST(Normalizations, TransposeManyShortRows) {
  for (const int64_t length : {2, 3, 4, 5, 12}) {
    expect_kernels_match_reference([](Inputs x) { return wire(Softmax{1}, x); },
                                   {with_element(random_floats({1500, length}), 700, NAN)});
  }
}

TEST(Normalizations, KeepNaNAndInfinityWithinTheirRow) {
  for (const float odd : {NAN, INFINITY, -INFINITY}) {
    for (const int64_t position : {0, 20, 36}) {
      expect_kernels_match_reference([](Inputs x) { return normalizations(x[0], 1); },
                                     {with_element(random_floats({3, 37}), 37 + position, odd)});
    }
  }
}

TEST(Normalizations, AreNotThrownByALargeMean) {
  expect_kernels_match_reference([](Inputs x) { return normalizations(x[0], 1); },
                                 {random_floats({3, 500}, 1, 990, 1010)}, {.absolute = 1e-4});
}

TEST(Normalizations, TakeAGainABiasAndAnActivationInOneStep) {
  for (const int64_t length : kLengths) {
    const auto layer = [&](Inputs x) {
      const Value y = wire(LayerNorm{1, 1e-5}, x) * weight(x[0], {length}, 1);
      return apply(Fn::Gelu, {y + weight(y, {length}, 2)});
    };
    EXPECT_THAT(expect_kernels_match_reference(layer, {random_floats({3, length})}), SizeIs(1));
  }
}

Wiring every_reduction(const std::vector<int>& axes) {
  return [axes](Inputs x) {
    Values results;
    for (const Reduction kind : kReductions) results.push_back(reduce(kind, x[0], axes));
    return results;
  };
}

TEST(ReduceKernel, TakesEverySetOfAxes) {
  for (int set = 1; set < 16; ++set) {
    std::vector<int> axes;
    for (int axis = 0; axis < 4; ++axis) {
      if ((set >> axis & 1) != 0) axes.push_back(axis);
    }
    expect_kernels_match_reference(every_reduction(axes),
                                   {random_floats({2, 3, 5, 37}, 1, 0.9F, 1.1F)});
  }
}

TEST(ReduceKernel, TakesEveryType) {
  using enum DType;
  for (const DType dtype : {Bool, I8, U8, I16, I32, U32, I64, U64, F64}) {
    SCOPED_TRACE(name_of(dtype));
    // Integers of every size, so that sums and products wrap, and means would.
    const Tensor x = is_float(dtype) ? random_floats({19, 3, 70}, 1, 0.9F, 1.1F)
                                     : random_floats({19, 3, 70}, 1, -3e9F, 3e9F).cast(I64);
    for (const std::vector<int>& axes : {std::vector{0}, {2}, {0, 1, 2}}) {
      expect_kernels_match_reference(every_reduction(axes), {x.cast(dtype)}, {1e-12, 0});
    }
  }
}

TEST(ReduceKernel, TakesAnyNumberOfShortRows) {
  for (const int64_t rows : {1, 2, 3, 7, 16, 21}) {
    for (const int64_t length : {2, 3, 16, 17, 130}) {
      expect_kernels_match_reference(every_reduction({1}), {random_floats({rows, length})});
    }
  }
}

TEST(ReduceKernel, KeepsANaNWhereverItLies) {
  for (const int64_t position : {0, 1, 15, 16, 400, -1}) {
    for (const int axis : {0, 1}) {
      expect_kernels_match_reference(every_reduction({axis}),
                                     {with_element(random_floats({7, 70}), position, NAN)});
    }
  }
}

TEST(ReduceKernel, SumsAMillionNumbersAccurately) {
  for (const Shape& shape : std::vector<Shape>{{1'000'000, 1}, {500'000, 2}}) {
    expect_kernels_match_reference([](Inputs x) { return reduce(Reduction::Sum, x[0], {0}); },
                                   {random_floats(shape, 1, 0, 1)}, {.relative = 2e-6});
  }
}

TEST(Normalizations, PoolTheBandsOfATallColumn) {
  for (const bool centers : {true, false}) {
    const auto layer = [&](Inputs x) {
      const Value drifting =
          x[0] + along_axis(cast(iota(x[0].graph(), x[0].size(1)), DType::F32), 1, 3) * 0.05;
      return apply(Fn::Silu, {wire(LayerNorm{1, 1e-5, centers}, {drifting})});
    };
    expect_kernels_match_reference(layer, {random_floats({2, 333, 70})});
  }
}

TEST(Resize, KeepsTheNearestIntegerExactly) {
  constexpr int64_t kOdd = (int64_t{1} << 60) + 1;
  const auto doubled = [](Inputs x) { return wire(Resize{.length = 4}, x); };
  EXPECT_EQ(reference(doubled, {Tensor::copy({kOdd, -kOdd}, {2})})[0].values<int64_t>()[1], kOdd);
}

TEST(ResizeKernel, MatchesForEveryMethodAndMapping) {
  using enum Resize::Method;
  using enum Resize::Mapping;
  for (const auto mapping : {HalfPixel, AlignCorners, Asymmetric, TfCropAndResize}) {
    for (const int axis : {1, 2}) {
      const auto resizes = [&](Inputs x) {
        Values results;
        for (const auto method : {Floor, RoundUp, Linear, Cubic}) {
          for (const int64_t length : {1, 4, 300}) {
            results.push_back(wire(Resize{.axis = axis,
                                          .length = length,
                                          .method = method,
                                          .mapping = mapping,
                                          .antialias = length == 4,
                                          .crop_start = -0.2,
                                          .outside_value = 7},
                                   x));
          }
        }
        return results;
      };
      expect_kernels_match_reference(resizes, {random_floats({3, 11, 21})});
    }
  }
}

TEST(ResizeKernel, ShrinksLongRowsAndTurnsThemAround) {
  const auto resizes = [](Inputs x) {
    Values results;
    for (const int64_t length : {9, 70, 130}) {
      Resize op{.axis = 1, .length = length, .method = Resize::Method::Linear};
      results.push_back(wire(op, x));
      op.mapping = Resize::Mapping::TfCropAndResize;
      std::swap(op.crop_start, op.crop_end);
      results.push_back(wire(op, x));
      op.axis = 0;
      results.push_back(wire(op, x));
    }
    return results;
  };
  expect_kernels_match_reference(resizes, {random_floats({11, 200})});
}

TEST(ResizeKernel, PicksTheNearestOfAnyType) {
  for (const DType dtype : {DType::U8, DType::I16, DType::I64}) {
    for (const int axis : {0, 1}) {
      const Resize op{.axis = axis,
                      .length = 30,
                      .mapping = Resize::Mapping::TfCropAndResize,
                      .crop_end = 1.2,
                      .outside_value = 7};
      expect_kernels_match_reference([&](Inputs x) { return wire(op, x); },
                                     {random_floats({11, 21}, 1, 0, 255).cast(dtype)}, kExact);
    }
  }
}

}  // namespace
}  // namespace infer::test
