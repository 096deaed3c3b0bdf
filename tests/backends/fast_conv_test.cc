// The faster ways to convolve, which only some shapes take.

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/pool.h"
#include "ops/views.h"
#include "runtime/engine.h"
#include "support/kernels.h"

namespace infer::test {
namespace {

using testing::ElementsAre;

/// Keeps results near unit size, and weights to this precision.
Value conv(Value x, const Window& window, int64_t outputs, int64_t groups = 1,
           DType precision = DType::F32) {
  Shape shape = window.sizes();
  shape.insert(shape.begin(), {outputs, ask_value(x.size(1)) / groups});
  const float size = 1 / std::sqrt(static_cast<float>(volume(shape)) / static_cast<float>(outputs));
  const Value filters = constant(x, random_floats(shape, 9, -size, size).cast(precision));
  return wire(Conv{window, groups}, {x, cast(filters, DType::F32)});
}

Value activated(Value y) {
  return apply(Fn::Silu, {y + along_axis(weight(y, {ask_value(y.size(1))}), 1, y.rank())});
}

/// How the first step of the wiring is run at these sizes.
std::string_view first_method(const Wiring& wiring, const Tensors& inputs) {
  Runner runner(wiring, inputs);
  runner.run(inputs);
  return runner.first_stage().steps().at(0).launch->method;
}

TEST(Winograd, MatchesForEveryWindowOfStrideOne) {
  // Each axis is size, stride, dilation, padding before and padding after.
  for (const auto& [window, image] : std::vector<std::pair<Window, Shape>>{
           {{{{3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}}}, {1, 19, 22, 45}},
           {{{{3}, {3, 1, 1, 4, 0}}}, {2, 14, 13, 150}},
           {{{{3, 1, 2, 2, 2}, {3, 1, 3, 3, 3}}}, {1, 15, 23, 33}},
           {{{{5, 1, 1, 2, 2}, {5, 1, 1, 2, 2}}}, {1, 16, 15, 32}},
           {{{{1}, {9, 1, 1, 4, 4}}}, {1, 7, 31, 64}},
           {{{{3, 1, 1, 1, 1}, {1}}}, {1, 40, 9, 96}},
           {{{{3, 1, 2, 2, 1}, {3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}}}, {2, 5, 8, 11, 17}},
           {{{{3, 1, 1, 1, 1}, {1}, {1}}}, {1, 24, 3, 4, 96}},
           {{{{4, 1, 1, 3, 0}}}, {1, 301, 48}},
           {{{{5, 1, 2, 4, 4}}}, {1, 133, 70}},
           {{{{7, 1, 1, 3, 3}}}, {1, 202, 40}},
           {{{{11, 1, 5, 25, 25}}}, {2, 219, 64}}}) {
    const auto layer = [&](Inputs x) {
      return move_axis(activated(conv(move_axis(x[0], -1, 1), window, 79)), 1, -1);
    };
    expect_kernels_match_reference(layer, {random_floats(image)}, {.absolute = 5e-5});
    EXPECT_EQ(first_method(layer, {random_floats(image)}), "winograd") << to_string(image);
  }
}

TEST(Winograd, IsAsAccurateWhenChannelsDifferInScale) {
  constexpr int64_t kChannels = 64;
  const Tensor exponents = random_floats({kChannels, 1, 1}, 3, -7, 7);
  const WindowAxis three{3, 1, 1, 1, 1};
  for (const Window& window :
       {Window{{three, three}}, Window{{{1}, three}}, Window{{{1}, {4}}}, Window{{{1}, {5}}}}) {
    const auto layer = [&](Inputs x) {
      const Value scales = exp(constant(x[0], exponents));
      const Shape shape{32, kChannels, window.axes[0].size, window.axes[1].size};
      const Value filters = constant(x[0], random_floats(shape, 4, -0.125, 0.125));
      return wire(Conv{window}, {move_axis(x[0], -1, 1) * scales, filters / scales});
    };
    expect_kernels_match_reference(layer, {random_floats({1, 24, 24, kChannels})});
  }
}

double norm(const Tensor& values) {
  const std::span<const double> all = values.values<double>();
  return std::sqrt(std::inner_product(all.begin(), all.end(), all.begin(), 0.0));
}

TEST(Winograd, StaysWithinItsStatedBoundOfFloat64) {
  const Shape image{1, 24, 24, 64};
  const auto scaled = [](Inputs x) { return x[0] * exp(x[1]); };
  const WindowAxis three{3, 1, 1, 1, 1};
  for (const Window& window : {Window{{three, three}}, Window{{{1}, three}}, Window{{{1}, {4}}},
                               Window{{{1}, {5}}}, Window{{{1}, {11, 1, 1, 5, 5}}}}) {
    const Tensor filters = random_floats({32, 64, window.axes[0].size, window.axes[1].size}, 4);
    const auto layer = [&](Inputs x) {
      const Value weights = cast(constant(x[0], filters), x[0].dtype());
      return move_axis(wire(Conv{window}, {move_axis(x[0], -1, 1), weights}), 1, -1);
    };
    const auto exact_and_error = [&](Inputs x) {
      const Value exact = layer(Values{cast(x[0], DType::F64)});
      return Values{exact, cast(x[1], DType::F64) - exact};
    };
    // Scales of 1e-3 to 1e3, for the whole image, each channel, each pixel and each element.
    for (const Shape& scales : {Shape{1}, Shape{64}, Shape{24, 24, 1}, image}) {
      const Tensors x = reference(scaled, {random_floats(image), random_floats(scales, 3, -7, 7)});
      EXPECT_EQ(first_method(layer, x), "winograd");
      const Tensors sums = reference(exact_and_error, {x[0], Runner(layer, x).run(x)[0]});
      EXPECT_LT(norm(sums[1].contiguous()) / norm(sums[0].contiguous()), 1.5e-6)
          << to_string(filters.shape());
    }
  }
}

TEST(Winograd, LeavesSumsOfWholeNumbersExact) {
  for (const int64_t groups : {1, 2}) {
    const auto counts = [&](Inputs x) {
      const Value filters = apply(Fn::Round, {weight(x[0], {160, 32 / groups, 3, 3}) * 127});
      const Value image = apply(Fn::Round, {x[0] * 127});
      return Values{wire(Conv{{{{3}, {3}}}, groups}, {image, filters}),
                    wire(Conv{{{{3, 2}, {3, 2}}}, groups}, {image, filters})};
    };
    expect_kernels_match_reference(counts, {random_floats({1, 32, 22, 22})}, kExact);
  }
}

TEST(ConvKernel, TakesGroupsOfAnyWidth) {
  // Each case is the groups, and the channels that go into one and come out of it.
  for (const auto& [groups, inputs, outputs] :
       std::vector<std::array<int64_t, 3>>{{3, 24, 24}, {8, 4, 4}, {6, 3, 5}, {2, 20, 72}}) {
    for (const int64_t stride : {1, 2}) {
      const auto layer = [&](Inputs x) {
        const Window window{{{3, stride, 1, 1, 1}, {3, stride, 1, 1, 1}}};
        return move_axis(activated(conv(move_axis(x[0], -1, 1), window, groups * outputs, groups)),
                         1, -1);
      };
      EXPECT_THAT(expect_kernels_match_reference(
                      layer, {random_floats({2, 15, 18, groups * inputs})}, {.absolute = 5e-5}),
                  ElementsAre("gemm"));
    }
  }
}

TEST(ConvThenWindow, MatchesForEveryPairOfWindows) {
  const Window point{{{1}, {1}}};
  const Window stem{{{3, 2, 1, 1, 1}, {3, 2, 1, 1, 1}}};
  for (const Window& second :
       {Window{{{3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}}}, stem,
        Window{{{5, 1, 3, 7, 6}, {2, 1, 2, 1, 1}}}, Window{{{2, 5, 1, 3, 4}, {7, 1, 1, 3, 3}}}}) {
    for (const auto& [first, image] : std::vector<std::pair<Window, Shape>>{
             {point, {1, 5, 23, 40}}, {point, {3, 5, 4, 3}}, {stem, {2, 3, 37, 210}}}) {
      for (const int64_t channels : {6, 83}) {
        const auto pair = [&](Inputs x) {
          const Value between = activated(conv(x[0], first, channels));
          const Value y = channels == 6 ? wire(Pool{second, Pool::Kind::Sum}, {between})
                                        : conv(between, second, channels, channels);
          return move_axis(activated(y), 1, -1);
        };
        EXPECT_THAT(expect_kernels_match_reference(pair, {random_floats(image)}),
                    ElementsAre("gemm, sliding window"));
      }
    }
  }
}

TEST(ConvKernel, WidensFiltersOfSixteenBits) {
  for (const DType precision : {DType::F16, DType::BF16}) {
    const auto layers = [&](Inputs x) {
      const Value y = conv(x[0], {{{3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}}}, 70, 1, precision);
      return conv(conv(y, {{{1}, {1}}}, 70, 1, precision), {{{3}, {3}}}, 70, 70, precision);
    };
    expect_kernels_match_reference(layers, {random_floats({1, 40, 12, 13})}, {.absolute = 5e-5});
  }
}

}  // namespace
}  // namespace infer::test
