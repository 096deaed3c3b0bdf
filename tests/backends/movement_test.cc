// Copies, transposes, Concat and Gather.

#include <gmock/gmock.h>

#include "ops/concat.h"
#include "ops/gather.h"
#include "ops/pad.h"
#include "ops/views.h"
#include "support/expect.h"
#include "support/kernels.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// One type of each size.
constexpr std::array kTypes{DType::U8, DType::I16, DType::F32, DType::F64};

Tensor random_of(DType dtype, const Shape& shape, unsigned seed = 1) {
  return random_floats(shape, seed, 0, 255).cast(dtype);
}

TEST(CopyKernel, TransposesInEveryOrder) {
  const auto every_order = [](Inputs x) {
    Values results;
    std::vector<int> order{0, 1, 2};
    do {
      results.push_back(transpose(x[0], Permutation(order)));
    } while (std::ranges::next_permutation(order).found);
    return results;
  };
  for (const DType dtype : kTypes) {
    for (const Shape& shape :
         std::vector<Shape>{{3, 17, 33}, {2, 3, 9000}, {16, 1, 32}, {130, 70, 5}}) {
      expect_kernels_match_reference(every_order, {random_of(dtype, shape)}, kExact);
    }
  }
}

TEST(CopyKernel, InterleavesAndSeparatesAFewPlanes) {
  for (const DType dtype : kTypes) {
    for (const int64_t planes : {2, 3, 4}) {
      for (const Shape& shape : {Shape{planes, 150}, {150, planes}}) {
        expect_kernels_match_reference([](Inputs x) { return move_axis(x[0], 0, 1); },
                                       {random_of(dtype, shape)}, kExact);
      }
    }
  }
}

TEST(CopyKernel, ShufflesPixelsIntoPlanes) {
  for (const DType dtype : kTypes) {
    for (const int64_t side : {2, 3}) {
      expect_kernels_match_reference(
          [](Inputs x) { return transpose(x[0], Permutation({4, 0, 2, 1, 3})); },
          {random_of(dtype, {40, 21, side, side, 19})}, kExact);
    }
  }
}

TEST(PadKernel, PadsManyPlanesAsItDoesEach) {
  const Tensor planes = random_floats({1, 23, 70, 90});
  for (const Pad::Mode mode : {Pad::Mode::Constant, Pad::Mode::Reflect}) {
    const auto padded = [&](Inputs x) { return pad(x[0], {{0, 0, 1, 2}, {0, 0, 3, 4}, mode}); };
    const Tensor all = Runner(padded, {planes}, {.threads = 3}).run({planes})[0];
    for (int64_t plane = 0; plane < 23; ++plane) {
      EXPECT_TRUE(is_close(all.slice(1, plane, 1),
                           reference(padded, {planes.slice(1, plane, 1)})[0], kExact));
    }
  }
}

TEST(CopyKernel, MovesIntegersThatLookLikeOddFloatsUnchanged) {
  std::vector<std::uint32_t> bits(40 * 40);
  for (std::uint32_t i = 0; i < bits.size(); ++i) bits[i] = i % 2 == 0 ? i : 0x7F800000 + i;
  expect_kernels_match_reference([](Inputs x) { return move_axis(x[0], 0, 1); },
                                 {Tensor::copy(bits, {40, 40})});
}

TEST(CopyKernel, ReversesSkipsAndRepeats) {
  for (const DType dtype : kTypes) {
    expect_kernels_match_reference(
        [](Inputs x) {
          const Value reversed = slice(x[0], 1, 19'999, 10'000, -2);
          return Values{reversed, move_axis(slice(x[0], 0, 4, 5, -1), 0, 1),
                        tile_axis(slice(x[0], 1, 3, 7), 0, 3), repeat_along(reversed, 1, 2)};
        },
        {random_of(dtype, {5, 20'000})}, kExact);
  }
}

TEST(ConcatKernel, JoinsViewsOnEveryAxis) {
  for (const DType dtype : kTypes) {
    for (int axis = 0; axis < 3; ++axis) {
      expect_kernels_match_reference(
          [&](Inputs x) {
            return concat({x[0], slice(move_axis(x[0], 0, 2), axis, 2, 3), slice(x[0], axis, 0, 1)},
                          axis);
          },
          {random_of(dtype, {21, 21, 21})}, kExact);
    }
  }
}

TEST(ConcatKernel, MovesStrings) {
  const std::string long_text(100, 'x');
  const Tensors inputs{Tensor::copy<std::string>({"a", long_text, "", "d"}, {2, 2})};
  Runner runner([](Inputs x) { return slice(concat({x[0], move_axis(x[0], 0, 1)}, 0), 0, 1, 3); },
                inputs);
  EXPECT_THAT(elements<std::string>(runner.run(inputs)[0]),
              ElementsAre("", "d", "a", "", long_text, "d"));
}

TEST(GatherKernel, LooksUpEveryAxis) {
  const Tensor indices = random_floats({3, 200}, 2, -9.9F, 8.9F).cast(DType::I64);
  for (const DType dtype : kTypes) {
    for (int axis = 0; axis < 3; ++axis) {
      expect_kernels_match_reference([&](Inputs x) { return gather(x[0], x[1], axis); },
                                     {random_of(dtype, {9, 9, 9}), indices}, kExact);
    }
  }
}

TEST(GatherKernel, ReportsAnIndexOutOfRangeFromAnyThread) {
  const Tensors inputs{random_floats({10, 64}), Tensor::zeros(DType::I64, {5000})};
  Runner runner([](Inputs x) { return gather(x[0], x[1], 0); }, inputs, {.threads = 3});
  for (const int64_t index : {int64_t{10}, int64_t{-11}, INT64_MIN}) {
    inputs[1].mutable_values<int64_t>().back() = index;
    EXPECT_THAT(error_of([&] { runner.run(inputs); }),
                HasSubstr(cat("the index ", index, " is out of range")));
  }
}

}  // namespace
}  // namespace infer::test
