#include "ops/conv.h"

#include <gmock/gmock.h>

#include <cmath>

#include "ops/elementwise.h"
#include "ops/pool.h"
#include "ops/views.h"
#include "support/expect.h"
#include "support/kernels.h"

namespace infer::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

/// A window, and spatial lengths to slide it over.
struct Geometry {
  Shape image(int64_t batch, int64_t channels) const { return after({batch, channels}, lengths); }
  Shape filters(int64_t first, int64_t second) const {
    return after({first, second}, window.sizes());
  }
  static Shape after(Shape front, const Shape& back) {
    front.insert(front.end(), back.begin(), back.end());
    return front;
  }

  Window window;
  Shape lengths;
};

// Each axis is size, stride, dilation, padding before and padding after.
const std::vector<Geometry> kGeometries{
    {{{{1}, {1}}}, {5, 7}},
    {{{{1, 2}, {1, 2}}}, {5, 8}},
    {{{{3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}}}, {9, 21}},
    {{{{3, 2, 1, 0, 1}, {3, 2, 1, 0, 1}}}, {6, 40}},
    {{{{5, 1, 1, 2, 2}, {5, 1, 1, 2, 2}}}, {2, 3}},
    {{{{2, 1, 3, 0, 2}, {7, 2, 1, 3, 3}}}, {5, 45}},
    {{{{3, 3, 1, 4, 4}, {3, 3, 2, 6, 7}}}, {4, 37}},
    {{{{4, 4}, {4, 4}}}, {9, 12}},
    {{{{4, 2, 1, 1, 1}, {6, 3, 1, 0, 2}}}, {5, 11}},
    {{{{7, 1, 1, 6, 0}}}, {30}},
    {{{{5, 2, 1, 2, 2}}}, {50}},
    {{{{3, 1, 5, 5, 5}}}, {33}},
    {{{{3, 1, 1, 1, 1}, {2, 2}, {3, 1, 1, 1, 0}}}, {3, 4, 11}},
};

/// Runs `check` on each geometry.
template <class Check>
void for_each_geometry(const Check& check) {
  for (const Geometry& geometry : kGeometries) {
    SCOPED_TRACE(cat("window ", geometry.window.sizes()));
    check(geometry);
  }
}

Value biased_relu(Value y) {
  return apply(Fn::Max, y + along_axis(weight(y, {y.size(1).hint()}, 7), 1, y.rank()), 0);
}

constexpr Tolerance kLongSums{.absolute = 5e-5};

TEST(ConvKernel, MatchesForEveryWindow) {
  for_each_geometry([](const Geometry& g) {
    for (const auto& [inputs, outputs] : {std::pair(1, 1), {3, 17}, {18, 70}}) {
      expect_kernels_match_reference(
          [&](Inputs x) {
            return biased_relu(
                wire(Conv{g.window}, {x[0], weight(x[0], g.filters(outputs, inputs))}));
          },
          {random_floats(g.image(inputs == 3 ? 2 : 1, inputs))}, kLongSums);
    }
  });
}

TEST(ConvKernel, MatchesOnLayersOfARealSize) {
  const Window same{{{3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}}};
  for (const Shape& image : std::vector<Shape>{{1, 64, 14, 15}, {2, 130, 7, 7}}) {
    expect_kernels_match_reference(
        [&](Inputs x) {
          const Value filters = weight(x[0], {image[1], image[1], 3, 3}) / 32;
          return biased_relu(wire(Conv{same}, {x[0], filters})) + x[0];
        },
        {random_floats(image)}, kLongSums);
  }
}

TEST(ConvKernel, ReadsViews) {
  const Window plain{{{2}, {2}}};
  expect_kernels_match_reference(
      [&](Inputs x) {
        const Value image = move_axis(x[0], 3, 1);
        Values outputs;
        const Values views{slice(image, 1, 1, 3), slice(image, 1, 5, 3, -2),
                           slice(slice(image, 1, 0, 3), 3, 6, 7, -1),
                           broadcast_to(slice(image, 1, 2, 1), {2, 3, 5, 7})};
        for (const Value view : views) {
          outputs.push_back(wire(Conv{plain}, {view, weight(view, {5, 3, 2, 2})}));
        }
        return outputs;
      },
      {random_floats({2, 5, 7, 6})});
}

TEST(DepthwiseKernel, MatchesForEveryWindow) {
  for_each_geometry([](const Geometry& g) {
    for (const int64_t channels : {2, 16, 37}) {
      expect_kernels_match_reference(
          [&](Inputs x) {
            return biased_relu(
                wire(Conv{g.window, channels}, {x[0], weight(x[0], g.filters(channels, 1))}));
          },
          {random_floats(g.image(2, channels))});
    }
  });
}

TEST(PoolKernel, MatchesForEveryWindow) {
  for_each_geometry([](const Geometry& g) {
    for (const int64_t channels : {1, 19, 32}) {
      // Negative numbers show whether padding takes part in a maximum.
      expect_kernels_match_reference(
          [&](Inputs x) {
            Values results{wire(Pool{g.window, Pool::Kind::Max}, x),
                           wire(Pool{g.window, Pool::Kind::Sum}, x) * 0.25};
            const Window last{g.window.axes, true};
            const Value pixels = move_axis(x[0], 1, -1);
            results.insert(results.end(), {wire(Pool{last, Pool::Kind::Max}, {pixels}),
                                           wire(Pool{last, Pool::Kind::Sum}, {pixels}) * 0.25});
            return results;
          },
          {random_floats(g.image(2, channels), 1, -2, -1)});
    }
  });
}

TEST(WindowKernels, SpreadNaNAndInfinityOnlyToTheWindowsThatHoldThem) {
  const Window window{{{3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}}};
  const Tensor image =
      with_element(with_element(random_floats({1, 5, 9, 20}), 45, NAN), -1, INFINITY);
  expect_kernels_match_reference(
      [&](Inputs x) {
        return Values{wire(Pool{window, Pool::Kind::Max}, x),
                      wire(Pool{{window.axes, true}, Pool::Kind::Max}, {move_axis(x[0], 1, -1)}),
                      biased_relu(wire(Conv{window, 5}, {x[0], weight(x[0], {5, 1, 3, 3})})),
                      biased_relu(wire(Conv{window}, {x[0], weight(x[0], {4, 5, 3, 3})}))};
      },
      {image});
}

TEST(WindowKernels, RefuseSettingsThatWouldOverflowAnAddress) {
  constexpr int64_t kHuge = int64_t{1} << 60;
  const Tensors inputs{random_floats({1, 3, 20})};
  for (const WindowAxis& axis :
       std::vector<WindowAxis>{{2, kHuge + 1}, {1, 1, kHuge}, {2, 1, kHuge, kHuge}}) {
    const auto pool = [&](Inputs x) { return wire(Pool{{{axis}}, Pool::Kind::Max}, x); };
    EXPECT_THAT(error_of([&] { Runner(pool, inputs).run(inputs); }),
                HasSubstr("must be from 1 to"));
  }
}

TEST(OtherConvolutions, TakeGroups) {
  for_each_geometry([](const Geometry& g) {
    for (const auto& [groups, inputs, outputs] :
         std::vector<std::array<int64_t, 3>>{{2, 3, 5}, {4, 1, 2}, {2, 16, 16}}) {
      expect_kernels_match_reference(
          [&](Inputs x) {
            return biased_relu(wire(Conv{g.window, groups},
                                    {x[0], weight(x[0], g.filters(groups * outputs, inputs))}));
          },
          {random_floats(g.image(2, groups * inputs))}, kLongSums);
    }
  });
}

TEST(OtherConvolutions, TakeFiltersThatAreNotConstant) {
  for_each_geometry([](const Geometry& g) {
    for (const int64_t groups : {1, 2, 6}) {
      expect_kernels_match_reference(
          [&](Inputs x) { return wire(Conv{g.window, groups}, x); },
          {random_floats(g.image(1, 6)), random_floats(g.filters(6, 6 / groups), 2)}, kLongSums);
    }
  });
}

TEST(OtherConvolutions, Transpose) {
  for_each_geometry([](const Geometry& g) {
    for (const auto& [groups, is_lengthened] :
         {std::pair(1, false), {1, true}, {2, true}, {6, false}}) {
      ConvTranspose op{g.window, groups};
      for (const WindowAxis& axis : g.window.axes) {
        op.extra.push_back(is_lengthened ? axis.pad_after + axis.stride - 1 : 0);
      }
      expect_kernels_match_reference(
          [&](Inputs x) {
            return Values{biased_relu(wire(op, {x[0], weight(x[0], g.filters(6, 5))})),
                          wire(op, x)};
          },
          {random_floats(g.image(2, 6)), random_floats(g.filters(6, 5), 2)}, kLongSums);
    }
  });
}

TEST(OtherConvolutions, LengthenATransposedResultByMoreThanAStride) {
  const Tensors inputs{Tensor::copy<float>({1, 2}, {1, 1, 2}),
                       Tensor::copy<float>({10, 1}, {1, 1, 2})};
  Runner runner([](Inputs x) { return wire(ConvTranspose{{{{2}}}, 1, {2}}, x); }, inputs);
  EXPECT_THAT(elements<float>(runner.run(inputs)[0]), testing::ElementsAre(10, 21, 2, 0, 0));
}

TEST(OtherConvolutions, ServeNewShapesWithTheFiltersPackedForTheFirst) {
  const Window window{{{3, 2, 1, 1, 1}, {3, 2, 1, 1, 1}}};
  const auto both = [&](Inputs x) {
    const Value filters = weight(x[0], {32, 16, 3, 3});
    return Values{wire(Conv{window, 2}, {x[0], filters}),
                  wire(ConvTranspose{window, 2, {1, 1}}, {x[0], filters})};
  };
  Runner runner(both, {random_floats({1, 32, 3, 3})}, {.threads = 2});
  for (const Shape& shape : std::vector<Shape>{{1, 32, 5, 5}, {1, 32, 30, 41}, {3, 32, 1, 2}}) {
    const Tensors inputs{random_floats(shape)};
    EXPECT_TRUE(are_close(runner.run(inputs), reference(both, inputs), kLongSums));
  }
}

TEST(OtherConvolutions, FallBackToTheReferenceBeyondThreeAxes) {
  const Tensors inputs{Tensor::copy<float>({1, 2, 3}, {1, 1, 1, 1, 1, 3}),
                       Tensor::copy<float>({10, 1}, {1, 1, 1, 1, 1, 2})};
  Runner runner([](Inputs x) { return wire(Conv{{{{1}, {1}, {1}, {2}}}}, x); }, inputs);
  EXPECT_THAT(elements<float>(runner.run(inputs)[0]), testing::ElementsAre(12, 23));
  EXPECT_THAT(runner.kernels(), Contains("reference"));
}

}  // namespace
}  // namespace infer::test
