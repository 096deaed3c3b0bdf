// What ONNX's backend tests leave out: edges, bad input, and sizes that take the fast paths.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include "infer/infer.h"
#include "support/expect.h"
#include "support/onnx_builder.h"
#include "support/tensors.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;
using testing::HasSubstr;

Tensor floats(const Floats& values, const Shape& shape) { return Tensor::copy(values, shape); }
Tensor floats(const Floats& values) { return floats(values, {std::ssize(values)}); }
Tensor ints(const Ints& values, const Shape& shape) { return Tensor::copy(values, shape); }
Tensor ints(const Ints& values) { return ints(values, {std::ssize(values)}); }
Tensor zeros(const Shape& shape) { return Tensor::zeros(DType::F32, shape); }
Ints integers_of(const Tensor& x) { return elements<int64_t>(x.cast(DType::I64)); }

/// The last output of one node, whose inputs are all fed at run time. It runs twice, with and
/// without rewrites and threads, and the two must agree.
Tensor run(const std::string& type, const Tensors& inputs, const Attributes& attributes = {},
           int outputs = 1) {
  OnnxBuilder m(20);
  Strings names;
  NamedTensors feeds;
  for (const Tensor& input : inputs) {
    names.push_back(m.input("x" + std::to_string(names.size()), input.dtype()));
    feeds.set(names.back(), input);
  }
  m.output(m.node_with_outputs(outputs, type, names, attributes).back());
  const auto result = [&](const ModelOptions& options) {
    return Context(Model::from_bytes(m.bytes(), options)).run(feeds).at(0);
  };
  const Tensor y = result({.threads = 3});
  EXPECT_TRUE(is_close(y, result({.threads = 1, .optimize = false}))) << type;
  return y;
}

std::string refusal(const std::string& type, const Tensors& inputs,
                    const Attributes& attributes = {}) {
  return error_of([&] { run(type, inputs, attributes); });
}

TEST(Concat, LeavesOutAnEmptyInputOfAnyShape) {
  EXPECT_EQ(run("Concat", {zeros({0}), zeros({2, 3}), zeros({0, 0})}, {{"axis", 1}}).shape(),
            Shape({2, 3}));
}

TEST(Tile, RepeatsLongRowsAlongSeveralAxes) {
  Ints numbers(40);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Tensor y = run("Tile", {ints(numbers, {1, 2, 20}), ints({1, 3, 2})});
  ASSERT_EQ(y.shape(), Shape({1, 6, 40}));
  Ints expected;
  for (int64_t at = 0; at < y.size(); ++at) expected.push_back(at / 40 % 2 * 20 + at % 20);
  EXPECT_EQ(integers_of(y), expected);
  EXPECT_EQ(run("Tile", {zeros({2, 20}), ints({0, 2})}).shape(), Shape({0, 40}));
  EXPECT_NE(refusal("Tile", {zeros({2, 20}), ints({-1, -2})}), "");
}

TEST(ArgMax, TakesOppositeInfinitiesForNumbers) {
  const Tensor x = floats({0, -INFINITY, INFINITY, 1, 0, 5, NAN, 9}, {2, 4});
  EXPECT_THAT(integers_of(run("ArgMax", {x}, {{"axis", 1}})), ElementsAre(2, 2));
}

TEST(Resize, FindsTheNearestAsIfScalesWereExact) {
  const auto resized = [](float scale) {
    const Tensors inputs{floats({0, 1, 2, 3, 4, 5, 6, 7, 8, 9}), zeros({0}), floats({scale})};
    return integers_of(
        run("Resize", inputs,
            {{"nearest_mode", "floor"}, {"coordinate_transformation_mode", "asymmetric"}}));
  };
  EXPECT_THAT(resized(1.0F / 3), ElementsAre(0, 3, 6));
  EXPECT_THAT(resized(0.2F), ElementsAre(0, 5));
  EXPECT_THAT(resized(0.8F), ElementsAre(0, 1, 2, 3, 5, 6, 7, 8));
}

TEST(Resize, BreaksATieAsAsked) {
  Floats ramp(14);
  std::iota(ramp.begin(), ramp.end(), 0.0F);
  const Tensors inputs{floats(ramp), zeros({0}), zeros({0}), ints({1})};
  EXPECT_THAT(integers_of(run("Resize", inputs, {{"nearest_mode", "round_prefer_ceil"}})),
              ElementsAre(7));
  EXPECT_THAT(integers_of(run("Resize", inputs)), ElementsAre(6));
}

TEST(Resize, RoundsUpWhenShrinkingInOpset10) {
  OnnxBuilder m(10);
  m.output(m.node("Resize", {m.weight(floats({1, 2, 3, 4})), m.weight(floats({0.6F}))}));
  EXPECT_THAT(integers_of(Context(Model::from_bytes(m.bytes())).run({}).at(0)), ElementsAre(1, 3));
}

TEST(Pad, ContinuesPastOnePeriod) {
  const auto padded = [](const std::string& mode) {
    return integers_of(run("Pad", {ints({1, 2, 3}), ints({5, 4})}, {{"mode", mode}}));
  };
  EXPECT_THAT(padded("reflect"), ElementsAre(2, 1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3));
  EXPECT_THAT(padded("wrap"), ElementsAre(2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1));
  EXPECT_THAT(padded("edge"), ElementsAre(1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3));
}

TEST(Pad, CropsWhereItIsNegative) {
  EXPECT_THAT(integers_of(run("Pad", {ints({1, 2, 3}), ints({-1, 2})})), ElementsAre(2, 3, 0, 0));
  EXPECT_THAT(integers_of(run("Pad", {ints({1, 2, 3}), ints({-4, 2})})), ElementsAre(0));
  EXPECT_THAT(integers_of(run("Pad", {zeros({0}), ints({1, 1})})), ElementsAre(0, 0));
}

TEST(Pad, MergesIntoAConvolutionOnlyIfItIsZeros) {
  for (const float fill : {0.0F, 1.0F}) {
    OnnxBuilder m;
    const std::string padded =
        m.node("Pad", {m.input("x", DType::F32, {1, 2, 5}), m.weight(ints({0, 0, 2, 0, 0, 1})),
                       m.weight(Tensor::scalar(fill))});
    m.output(m.node("Conv", {padded, m.weight(random_floats({3, 2, 3}))}, {{"pads", Ints{1, 0}}}));
    const NamedTensors feeds{{"x", random_floats({1, 2, 5})}};
    const Model model = Model::from_bytes(m.bytes());
    EXPECT_EQ(std::ranges::count(inspect(model, feeds).steps, "Pad", &StepReport::op), fill);
    const Model plain = Model::from_bytes(m.bytes(), {.optimize = false});
    EXPECT_TRUE(is_close(Context(model).run(feeds).at(0), Context(plain).run(feeds).at(0)));
  }
}

TEST(TopK, AgreesWithAStableSort) {
  const Tensor x = run("Round", {random_floats({700}, 1, -40, 40)});
  for (const int64_t largest : {0, 1}) {
    Ints order(x.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int64_t at) {
      return largest ? -x.values<float>()[at] : x.values<float>()[at];
    });
    for (const int64_t count : {0, 1, 3, 20, 700}) {
      EXPECT_THAT(integers_of(run("TopK", {x, ints({count})}, {{"largest", largest}}, 2)),
                  ElementsAreArray(order.data(), count));
    }
    EXPECT_THAT(integers_of(run(largest ? "ArgMax" : "ArgMin", {x})), ElementsAre(order[0]));
  }
}

TEST(ArgMax, FindsTheFirstNaN) {
  const Tensor x = with_element(with_element(random_floats({600}), 590, NAN), 302, NAN);
  for (const char* type : {"ArgMax", "ArgMin"}) {
    EXPECT_THAT(integers_of(run(type, {x})), ElementsAre(302));
    EXPECT_EQ(integers_of(run(type, {x.reshaped({300, 2})}))[0], 151);
  }
  EXPECT_THAT(integers_of(run("TopK", {x, ints({2})}, {}, 2)), ElementsAre(302, 590));
}

TEST(ArgMax, FindsTheFirstBestOfShortRows) {
  const Tensor x = Tensor::copy<float>({1, 5, 5, 1, 2, 9, NAN, NAN, NAN, 0, 9, 0}, {3, 4});
  EXPECT_THAT(integers_of(run("ArgMax", {x}, {{"axis", 1}})), ElementsAre(1, 2, 0));
  EXPECT_THAT(integers_of(run("ArgMin", {x}, {{"axis", 1}})), ElementsAre(0, 2, 0));
}

TEST(NonZero, ListsCoordinatesAcrossBlocks) {
  const Tensor x = random_floats({70, 301}, 1, 0, 1.3F).cast(DType::I32);
  Ints rows;
  Ints columns;
  for (int64_t at = 0; at < x.size(); ++at) {
    if (x.values<int32_t>()[at] == 0) continue;
    rows.push_back(at / 301);
    columns.push_back(at % 301);
  }
  rows.insert(rows.end(), columns.begin(), columns.end());
  EXPECT_EQ(integers_of(run("NonZero", {x})), rows);
  EXPECT_THAT(run("NonZero", {zeros({3, 0})}).shape(), ElementsAre(2, 0));
}

TEST(NonZero, SharesAMeasurementOnlyWithTheSameComputation) {
  OnnxBuilder m;
  m.input("x", DType::F32, {4});
  for (const float limit : {1.5F, 1.5F, 3.5F}) {
    const std::string bound = m.weight(Tensor::scalar(limit));
    m.output(m.node("NonZero", {m.node("Less", {"x", bound})}), DType::I64);
  }
  const Model model = Model::from_bytes(m.bytes(), {.optimize = false});
  const NamedTensors feeds{{"x", floats({1, 0, 2, 3})}};
  const NamedTensors found = Context(model).run(feeds);
  EXPECT_THAT(integers_of(found.at(1)), ElementsAre(0, 1));
  EXPECT_THAT(integers_of(found.at(2)), ElementsAre(0, 1, 2, 3));
  EXPECT_EQ(std::ranges::count(inspect(model, feeds).steps, "CountTrue", &StepReport::op), 2);
}

TEST(Scatter, AppliesRepeatedIndicesInOrder) {
  const Tensors inputs{ints({1, 2, 3}), ints({0, -3, 2}, {3, 1}), ints({10, 20, 30})};
  EXPECT_THAT(integers_of(run("ScatterND", inputs)), ElementsAre(20, 2, 30));
  EXPECT_THAT(integers_of(run("ScatterND", inputs, {{"reduction", "add"}})),
              ElementsAre(31, 2, 33));
}

TEST(Dft, AgreesWithItsDefinitionAtAnyLength) {
  for (const int64_t length : {1, 16, 45, 67, 146}) {
    const Tensor x = random_floats({1, length, 2});
    Floats expected;
    for (int64_t bin = 0; bin < length; ++bin) {
      std::complex<double> sum;
      for (int64_t at = 0; at < length; ++at) {
        sum += std::complex<double>(x.values<float>()[2 * at], x.values<float>()[2 * at + 1]) *
               std::polar(1.0, -2 * std::numbers::pi * double(bin * at) / double(length));
      }
      expected.insert(expected.end(), {float(sum.real()), float(sum.imag())});
    }
    const Tensor spectrum = run("DFT", {x});
    EXPECT_TRUE(is_close(spectrum, floats(expected, x.shape()))) << length;
    EXPECT_TRUE(is_close(run("DFT", {spectrum}, {{"inverse", 1}}), x)) << length;
  }
}

TEST(Einsum, TakesDiagonalsAndChains) {
  const Tensor a = floats({1, 2, 3, 4}, {2, 2});
  EXPECT_THAT(integers_of(run("Einsum", {a}, {{"equation", "ii"}})), ElementsAre(5));
  EXPECT_THAT(integers_of(run("Einsum", {a, a, a}, {{"equation", "ij,jk,kk->ki"}})),
              ElementsAre(7, 15, 40, 88));
}

TEST(AffineGrid, TakesABatchOfOne) {
  const Tensor y = run("AffineGrid", {floats({2, 0, 10, 0, 4, 20}, {1, 2, 3}),
                                      Tensor::copy<int64_t>({1, 3, 1, 2}, {4})});
  EXPECT_TRUE(is_close(y, floats({9, 20, 11, 20}, {1, 1, 2, 2})));
}

TEST(GridSample, ShowsANaNCoordinate) {
  const Tensor y = run("GridSample", {floats({1, 2, 3, 4}, {1, 1, 2, 2}),
                                      floats({0, 0, NAN, 0, 1e30F, 0}, {1, 1, 3, 2})});
  EXPECT_TRUE(is_close(y, floats({2.5F, NAN, 0}, {1, 1, 1, 3})));
}

TEST(MaxRoiPool, RoundsTheRegion) {
  const Tensor y = run(
      "MaxRoiPool", {floats({1, 9, 3, 4, 5, 6}, {1, 1, 2, 3}), floats({0, 0.6F, 0, 2, 1}, {1, 5})},
      {{"pooled_shape", Ints{1, 2}}});
  EXPECT_THAT(integers_of(y), ElementsAre(9, 6));
}

TEST(MaxPool, NeverPointsAtPadding) {
  const Tensor y = run("MaxPool", {floats({-INFINITY, -INFINITY, 1}, {1, 1, 3})},
                       {{"kernel_shape", Ints{3}}, {"pads", Ints{1, 1}}}, 2);
  EXPECT_THAT(integers_of(y), ElementsAre(0, 2, 2));
}

TEST(IntegerWork, WrapsAndBroadcastsAcrossChunks) {
  const Tensor a = random_floats({9, 1000}, 1, -128, 127).cast(DType::I8);
  const Tensor b = random_floats({1000}, 2, -128, 127).cast(DType::I8);
  Ints products;
  for (int64_t at = 0; at < a.size(); ++at) {
    products.push_back(int8_t(a.values<int8_t>()[at] * b.values<int8_t>()[at % 1000]));
  }
  EXPECT_EQ(integers_of(run("Mul", {a, b})), products);
  EXPECT_THAT(integers_of(run("Cast", {floats({NAN, 3e9F, -3e9F, -1.9F})}, {{"to", 6}})),
              ElementsAre(0, INT32_MAX, INT32_MIN, -1));
}

TEST(TensorOperators, NameWhatIsWrong) {
  const Tensor square = zeros({2, 2});
  const Tensor image = zeros({1, 1, 2, 2});
  EXPECT_THAT(refusal("GatherND", {square, ints({0, 2})}), HasSubstr("index 2 is out of range"));
  EXPECT_THAT(refusal("GatherElements", {square, ints({0, 0, 0}, {1, 3})}),
              HasSubstr("do not fit"));
  EXPECT_THAT(refusal("ScatterElements", {square, ints({-3}, {1, 1}), zeros({1, 1})}),
              HasSubstr("index -3 is out of range"));
  EXPECT_THAT(refusal("ScatterND", {square, ints({0}), zeros({3})}), HasSubstr("must have shape"));
  EXPECT_THAT(refusal("TopK", {square, ints({3})}), HasSubstr("best 3"));
  EXPECT_THAT(refusal("ArgMax", {zeros({0, 2})}), HasSubstr("is empty"));
  EXPECT_THAT(refusal("Pad", {zeros({0}), ints({1, 0})}, {{"mode", "edge"}}), HasSubstr("empty"));
  EXPECT_THAT(refusal("Pad", {zeros({2}), ints({-2, -1})}), HasSubstr("crops more"));
  EXPECT_THAT(refusal("ReverseSequence", {square, ints({1, 3})}), HasSubstr("out of range"));
  EXPECT_THAT(refusal("RoiAlign", {image, zeros({1, 4}), ints({1})}), HasSubstr("no image 1"));
  EXPECT_THAT(refusal("RoiAlign", {image, floats({0, 0, NAN, 1}, {1, 4}), ints({0})}),
              HasSubstr("not finite"));
  EXPECT_THAT(refusal("Einsum", {square}, {{"equation", "ij->k"}}), HasSubstr("letter k"));
  EXPECT_THAT(refusal("Det", {zeros({2, 3})}), HasSubstr("not square"));
  EXPECT_THAT(refusal("Div", {ints({1}), ints({0})}), HasSubstr("divided by zero"));
}

}  // namespace
}  // namespace infer::test
