#include <gmock/gmock.h>

#include "ops/concat.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/pool.h"
#include "ops/resize.h"
#include "support/graphs.h"

namespace infer::test {
namespace {

Value mixed(Value x, WindowAxis axis = {}) {
  return wire(Conv{{{axis, axis}}},
              {x, weight(x, {12, ask_value(x.size(1)), axis.size, axis.size})});
}

Value doubled(Value x, Resize resize = {.method = Resize::Method::Linear}) {
  for (const int axis : {2, 3}) {
    resize.axis = axis;
    resize.length = 2 * x.size(axis);
    x = wire(resize, {x});
  }
  return x;
}

/// Checks the results too.
int64_t count_patches(std::string_view rule, const Wiring& wiring) {
  const Tensors inputs{random_floats({2, 20, 5, 7}), random_floats({2, 9, 10, 14}, 2)};
  Runner runner(wiring, inputs);
  EXPECT_TRUE(are_close(runner.run(inputs), reference(wiring, inputs)));
  return std::ranges::count_if(runner.patches(), [&](const std::string& patch) {
    return patch.find(rule) != std::string::npos;
  });
}

TEST(Resampling, ChannelsAreMixedBeforeAnImageIsEnlarged) {
  constexpr auto kRule = "mix-before-enlarging";
  EXPECT_EQ(count_patches(kRule, [](Inputs x) { return mixed(doubled(x[0])); }), 2);
  EXPECT_EQ(
      count_patches(
          kRule, [](Inputs x) { return mixed(concat({x[1], doubled(x[0]), x[1], x[1] * 2}, 1)); }),
      2);

  EXPECT_EQ(count_patches(kRule, [](Inputs x) { return mixed(doubled(x[0]), {.size = 2}); }), 0);
  EXPECT_EQ(count_patches(kRule, [](Inputs x) { return mixed(doubled(x[0]), {.pad_after = 1}); }),
            0);
  EXPECT_EQ(count_patches(
                kRule, [](Inputs x) { return mixed(concat({doubled(x[0]), doubled(-x[0])}, 2)); }),
            0);
  const Resize filled{
      .mapping = Resize::Mapping::TfCropAndResize, .crop_end = 2, .outside_value = 3};
  EXPECT_EQ(count_patches(kRule, [&](Inputs x) { return mixed(doubled(x[0], filled)); }), 0);
}

TEST(Resampling, ChannelsAreMixedAfterAnImageIsSummedDown) {
  const auto pooled = [](WindowAxis axis, Pool::Kind kind, const Shape& bias) {
    return count_patches("pool-before-mixing", [=](Inputs x) {
      return wire(Pool{{{axis, axis}}, kind}, {mixed(x[0]) + weight(x[0], bias)});
    });
  };
  EXPECT_EQ(pooled({3, 2}, Pool::Kind::Sum, {12, 1, 1}), 1);
  EXPECT_EQ(pooled({3, 2}, Pool::Kind::Max, {12, 1, 1}), 0);
  EXPECT_EQ(pooled({3, 2}, Pool::Kind::Sum, {5, 1}), 0);
  EXPECT_EQ(pooled({3, 2, 1, 1, 1}, Pool::Kind::Sum, {12, 1, 1}), 0);
}

}  // namespace
}  // namespace infer::test
