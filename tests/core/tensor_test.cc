#include "infer/tensor.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <random>

#include "core/layout.h"
#include "core/minifloat.h"
#include "core/permutation.h"
#include "core/symbols.h"
#include "support/expect.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Tensor counting(const Shape& shape) {
  Tensor tensor = Tensor::uninitialized(DType::I32, shape);
  std::iota(tensor.mutable_values<int>().begin(), tensor.mutable_values<int>().end(), 0);
  return tensor;
}

TEST(Tensor, SharesOnCopyAndSliceButNotOnClone) {
  const Tensor grid = counting({2, 3});
  const Tensor column = grid.slice(1, 1, 1);
  const Tensor clone = column.clone();
  column.assign(Tensor::copy({-1, -2}, {2, 1}));
  EXPECT_THAT(elements<int>(grid), ElementsAre(0, -1, 2, 3, -2, 5));
  EXPECT_THAT(elements<int>(clone), ElementsAre(1, 4));
  EXPECT_EQ(grid.reshaped({6}).data(), grid.data());
  EXPECT_THAT(elements<int>(column.reshaped({2})), ElementsAre(-1, -2));
}

TEST(Tensor, RefusesMisuse) {
  const Tensor grid = counting({2, 3});
  EXPECT_THAT(error_of([&] { grid.values<float>(); }), HasSubstr("int32 was read as float32"));
  EXPECT_THAT(error_of([&] { grid.slice(1, 0, 2).values<int>(); }), HasSubstr("strided"));
  EXPECT_THAT(error_of([&] { grid.slice(1, 2, 2); }), HasSubstr("do not fit"));
  EXPECT_THAT(error_of([&] { grid.slice(2, 0, 0); }), HasSubstr("no axis 2"));
  EXPECT_THAT(error_of([&] { grid.reshaped({7}); }), HasSubstr("cannot become"));
  EXPECT_THAT(error_of([&] { grid.resized(0, -1); }), HasSubstr("do not fit"));
  EXPECT_THAT(error_of([&] { grid.assign(counting({3, 2})); }), HasSubstr("cannot assign"));
  EXPECT_THAT(error_of([&] { grid.cast(DType::String); }), HasSubstr("cannot convert"));
  EXPECT_THAT(error_of([] { Tensor::copy({1, 2}, {3}); }), HasSubstr("do not fill"));
  EXPECT_THAT(error_of([] { Tensor::borrow(nullptr, DType::F32, {1}); }), HasSubstr("null"));
  EXPECT_THAT(error_of([] { counting({-1}); }), HasSubstr("negative"));
  EXPECT_THAT(error_of([] { counting(Shape(17, 1)); }), HasSubstr("17 axes"));
  EXPECT_THAT(error_of([] { counting({0, INT64_MAX, 2}); }), HasSubstr("overflows"));
  EXPECT_EQ(kind_of_error([] { counting({int64_t{1} << 58}); }), Error::Kind::OutOfMemory);
}

TEST(Tensor, ReleasesBorrowedMemoryWithItsLastView) {
  const std::array numbers{1, 2, 3};
  int releases = 0;
  Tensor tail =
      Tensor::borrow(numbers.data(), DType::I32, {3}, {}, [&] { ++releases; }).slice(0, 1, 2);
  EXPECT_EQ(releases, 0);
  tail = tail.clone();
  EXPECT_EQ(releases, 1);
}

TEST(Tensor, GrowsAlongAnInnerAxisWithFewMoves) {
  Tensor state = Tensor::zeros(DType::I32, {2, 0, 3});
  int moves = 0;
  for (int length = 1; length <= 1000; ++length) {
    const Tensor before = std::exchange(state, state.resized(1, length));
    moves += state.data() != before.data();
    ASSERT_THAT(elements<int>(state.slice(1, length - 1, 1)), testing::Each(0));
    state.slice(1, length - 1, 1).assign(Tensor::copy(std::vector(6, length), {2, 1, 3}));
  }
  EXPECT_EQ(moves, 11);
  EXPECT_EQ(state.capacity(1), 1024);
  EXPECT_EQ(state.capacity(0), 2);
  const std::vector<int> all = elements<int>(state);
  for (size_t i = 0; i < all.size(); ++i) ASSERT_EQ(all[i], i / 3 % 1000 + 1);
}

TEST(Tensor, GrowsStrings) {
  const Tensor words = Tensor::copy<std::string>({"one", std::string(50, '2')}, {2});
  EXPECT_THAT(elements<std::string>(words.resized(0, 3)),
              ElementsAre("one", std::string(50, '2'), ""));
}

TEST(Tensor, CastsBySaturatingFloatsAndWrappingIntegers) {
  const Tensor floats = Tensor::copy<float>({-1e30F, -1.9F, 1.9F, 1e30F, NAN}, {5});
  EXPECT_THAT(elements<int8_t>(floats.cast(DType::I8)), ElementsAre(-128, -1, 1, 127, 0));
  EXPECT_THAT(elements<uint64_t>(floats.cast(DType::U64)), ElementsAre(0, 0, 1, UINT64_MAX, 0));
  EXPECT_THAT(elements<bool>(floats.cast(DType::Bool)), testing::Each(true));
  const Tensor integers = Tensor::copy<int64_t>({-1, 265, INT64_MAX - 1}, {3});
  EXPECT_THAT(elements<uint8_t>(integers.cast(DType::U8)), ElementsAre(255, 9, 254));
  EXPECT_THAT(elements<int>(integers.cast(DType::I4).cast(DType::I32)), ElementsAre(-1, -7, -2));
  EXPECT_EQ(elements<uint64_t>(integers.cast(DType::U64))[2], INT64_MAX - 1);
}

struct Format {
  DType dtype;
  int bits;
  double least;
  double largest;
};

TEST(Minifloats, RoundToTheNearestAndTiesToEven) {
  for (const auto& [dtype, bits, least, largest] :
       std::vector<Format>{{DType::F4E2M1, 4, 0.5, 6},
                           {DType::F8E4M3, 8, 0x1p-9, 448},
                           {DType::F8E4M3FNUZ, 8, 0x1p-10, 240},
                           {DType::F8E5M2, 8, 0x1p-16, 57344},
                           {DType::F8E5M2FNUZ, 8, 0x1p-17, 57344},
                           {DType::F16, 16, 0x1p-24, 65504},
                           {DType::BF16, 16, 0x1p-133, 0x1.FEp127}}) {
    SCOPED_TRACE(name_of(dtype));
    EXPECT_EQ(decode_minifloat(dtype, 1), least);
    for (uint32_t code = 1; decode_minifloat(dtype, code - 1) != largest; ++code) {
      const double value = decode_minifloat(dtype, code);
      const double middle = (decode_minifloat(dtype, code - 1) + value) / 2;
      ASSERT_EQ(encode_minifloat(dtype, value), code);
      ASSERT_EQ(encode_minifloat(dtype, -value), code | 1U << (bits - 1));
      ASSERT_EQ(encode_minifloat(dtype, middle), code & ~1U);
      ASSERT_EQ(encode_minifloat(dtype, std::nextafter(middle, 0)), code - 1);
      ASSERT_EQ(encode_minifloat(dtype, std::nextafter(middle, INFINITY)), code);
    }
  }
}

TEST(Minifloats, OverflowToInfinityElseNaNElseTheLargest) {
  const auto through = [](DType dtype, double value) {
    return decode_minifloat(dtype, encode_minifloat(dtype, value));
  };
  EXPECT_EQ(through(DType::F16, 65519), 65504);
  EXPECT_EQ(through(DType::F16, -65520), -INFINITY);
  EXPECT_EQ(through(DType::F4E2M1, 1e300), 6);
  EXPECT_TRUE(std::isnan(through(DType::F8E4M3, 480)));
  EXPECT_TRUE(std::isnan(through(DType::BF16, NAN)));
  EXPECT_EQ(encode_minifloat(DType::F8E4M3FNUZ, -0.0), 0);  // Its minus zero would be NaN.
  EXPECT_EQ(through(DType::F8E8M0, 0x1p-127), 0x1p-127);
}

/// A random view of `base`: some axes cut short or repeated, in any order.
Tensor random_view(const Tensor& base, std::mt19937& random) {
  Shape shape = base.shape();
  Shape strides = base.strides();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (random() % 4 == 0) shape[axis] = 1 + static_cast<int64_t>(random() % shape[axis]);
    if (random() % 8 == 0) strides[axis] = 0;
  }
  const int from = static_cast<int>(random() % shape.size());
  const Permutation order = Permutation::move(base.rank(), from, random() % 2 == 0 ? from : 0);
  return base.view(order(shape), order(strides));
}

TEST(Layout, ReshapesOnlyWhereStridesGiveTheSameElements) {
  std::mt19937 random(1);
  const Tensor base = counting({4, 2, 6, 4});
  int strided = 0;
  for (int round = 0; round < 3000; ++round) {
    const Tensor view = random_view(base, random);
    Shape shape;
    for (int64_t rest = view.size(); rest > 1 && shape.size() < 8;) {
      const int64_t size = std::gcd(rest, 1 + random() % 12);
      rest /= shape.emplace_back(size);
    }
    shape.push_back(view.size() / volume(shape));
    const auto layout = Layout::of({view.shape(), view.strides()}).reshaped(to_dims(shape));
    ASSERT_TRUE(layout || !view.is_contiguous());
    if (!layout) continue;
    strided += !view.is_contiguous();
    ASSERT_EQ(elements<int>(base.view(shape, layout->bind(Sizes()).strides)), elements<int>(view));
  }
  EXPECT_GT(strided, 100);
}

TEST(Layout, SplitsTheHeadsOfASliceAtAnyLength) {
  Symbols symbols;
  const Dim length = symbols.add("length", 7);
  const Layout third{{length, 64}, {192, 1}, 64};
  EXPECT_FALSE(third.is_contiguous());
  EXPECT_THAT(third.reshaped({length, 4, 16}).value().strides, ElementsAre(192, 16, 1));
  EXPECT_FALSE(third.reshaped({length * 64}));
}

TEST(Permutation, ComposesAndInverts) {
  const Permutation first({2, 0, 3, 1});
  const Permutation second = Permutation::move(4, 1, -1);
  const Shape shape{10, 11, 12, 13};
  EXPECT_THAT(second(shape), ElementsAre(10, 12, 13, 11));
  EXPECT_EQ(first.then(second)(shape), second(first(shape)));
  EXPECT_TRUE(first.then(first.inverse()).is_identity());
  EXPECT_THAT(error_of([] { Permutation({0, 0}); }), HasSubstr("not an order of axes"));
}

}  // namespace
}  // namespace infer::test
