#include "ops/gradient.h"

#include <gmock/gmock.h>

#include "ops/attention.h"
#include "ops/concat.h"
#include "ops/conv.h"
#include "ops/cumulate.h"
#include "ops/determinant.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/layer_norm.h"
#include "ops/loop.h"
#include "ops/matmul.h"
#include "ops/pad.h"
#include "ops/pool.h"
#include "ops/resize.h"
#include "ops/scatter.h"
#include "ops/softmax.h"
#include "ops/top_k.h"
#include "ops/views.h"
#include "support/expect.h"
#include "support/graphs.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Formula = std::function<Value(Inputs)>;

/// Uneven, so that a gradient in the wrong place shows.
Value weights_for(Value y) {
  const Value counting = cast(iota(y.graph(), product(y.shape())), y.dtype());
  return reshape(apply(Fn::Cos, {counting}), y.shape());
}

Wiring gradients_of(const Formula& formula, bool is_weighted = true) {
  return [=](Inputs inputs) {
    Values watched;
    for (const Value& input : inputs) watched.push_back(watch(input));
    const Value y = formula(watched);
    return differentiate(y, is_weighted ? weights_for(y) : Value(), watched);
  };
}

Tensors central_differences(const Formula& formula, const Tensors& inputs) {
  constexpr double kStep = 1e-6;
  const Wiring total = [&](Inputs x) {
    const Value y = formula(x);
    return reduce(Reduction::Sum, merge_axes_from(y * weights_for(y), 0), {0});
  };
  Tensors slopes;
  for (const Tensor& input : inputs) {
    double* slope = slopes.emplace_back(input.clone()).mutable_values<double>().data();
    for (double& element : input.mutable_values<double>()) {
      const double middle = element;
      const auto total_at = [&](double at) {
        element = at;
        return reference(total, inputs)[0].values<double>()[0];
      };
      *slope++ = (total_at(middle + kStep) - total_at(middle - kStep)) / (2 * kStep);
      element = middle;
    }
  }
  return slopes;
}

/// In float64 on the reference evaluator, and in float32 on the optimized plan.
void expect_finite_differences_at(const Formula& formula, const Tensors& inputs) {
  Tensors wide;
  for (const Tensor& input : inputs) wide.push_back(input.cast(DType::F64));
  Tensors expected = central_differences(formula, wide);
  const Wiring gradients = gradients_of(formula);
  EXPECT_TRUE(are_close(reference(gradients, wide), expected, {1e-6, 1e-6}));
  for (Tensor& slope : expected) slope = slope.cast(DType::F32);
  EXPECT_TRUE(are_close(Runner(gradients, inputs).run(inputs), expected, {1e-4, 1e-4}));
}

void expect_finite_differences(const std::vector<Shape>& shapes,
                               const std::vector<Formula>& formulas, float low = -1,
                               float high = 1) {
  Tensors inputs;
  for (const Shape& shape : shapes) {
    inputs.push_back(random_floats(shape, inputs.size() + 1, low, high));
  }
  for (size_t index = 0; index < formulas.size(); ++index) {
    SCOPED_TRACE(cat("formula ", index));
    expect_finite_differences_at(formulas[index], inputs);
  }
}

Value indices(Value neighbour, std::initializer_list<int64_t> values, Shape shape) {
  return constant(neighbour, Tensor::copy(values, std::move(shape)));
}

TEST(Gradient, OfEveryElementwiseFunctionOfFloats) {
  for (int number = int(Fn::Neg); number < int(Fn::Where); ++number) {
    const Function& row = function_of(Fn(number));
    if (!row.on_floats || row.yields_bool) continue;
    SCOPED_TRACE(row.name);
    const Fn fn = row.fn;
    std::pair<float, float> range{-4, 4};
    if (fn == Fn::Sqrt || fn == Fn::Log || fn == Fn::Pow || fn == Fn::Acosh) range = {1.1, 3};
    if (fn == Fn::Asin || fn == Fn::Acos || fn == Fn::Atanh || fn == Fn::Tan) range = {-0.9, 0.9};
    const std::vector<Shape> shapes = {{3, 1, 6}, {2, 1}};
    expect_finite_differences({shapes.begin(), shapes.begin() + row.arity}, {[=](Inputs x) {
                                return wire(Elementwise{fn}, with_common_rank(x));
                              }},
                              range.first, range.second);
  }
}

TEST(Gradient, OfChoicesAndCasts) {
  expect_finite_differences(
      {{3, 4}, {4}},
      {[](Inputs x) { return where(apply(Fn::Less, x[0], 0), x[0] * x[0], x[1]); },
       [](Inputs x) { return cast(cast(x[0], DType::F64) * 3, x[1].dtype()) * x[1]; },
       [](Inputs x) { return cast(cast(x[0] * 4, DType::I32), x[1].dtype()) * x[1]; }});
}

TEST(Gradient, StaysFiniteAtZero) {
  const Tensor x = Tensor::copy({0.F, 2.F, 0.F, 3.F, 0.F, 0.F}, {3, 2});
  expect_finite_differences_at([](Inputs in) { return reduce(Reduction::Product, in[0], {1}); },
                               {x});
  expect_finite_differences_at([](Inputs in) { return apply(Fn::Pow, in[0], 0); }, {x});
  const Wiring relu = gradients_of([](Inputs in) { return apply(Fn::Max, in[0], 0); }, false);
  EXPECT_THAT(elements<float>(reference(relu, {x})[0]), ElementsAre(0, 1, 0, 1, 0, 0));
  const Wiring tie =
      gradients_of([](Inputs in) { return reduce(Reduction::Min, in[0], {1}); }, false);
  EXPECT_THAT(elements<float>(reference(tie, {x})[0]), ElementsAre(1, 0, 1, 0, 0.5, 0.5));
}

TEST(Gradient, OfReductions) {
  std::vector<Formula> formulas{
      [](Inputs x) { return cumulate(Reduction::Sum, x[0], 1); },
      [](Inputs x) { return top_k(x[0], 2, 2, false)[0]; },
  };
  for (const Reduction kind :
       {Reduction::Sum, Reduction::Mean, Reduction::Product, Reduction::Min, Reduction::Max}) {
    formulas.emplace_back([=](Inputs x) { return reduce(kind, x[0], {0, 2}); });
  }
  expect_finite_differences({{2, 3, 4}}, formulas);
}

TEST(Gradient, OfViewsAndJoins) {
  expect_finite_differences(
      {{2, 7, 1}, {2, 3, 1}},
      {[](Inputs x) { return transpose(reshape(x[0], {7, 1, 2}), Permutation({2, 0, 1})); },
       [](Inputs x) { return slice(x[0], 1, 2, 3) * x[1]; },
       [](Inputs x) { return slice(x[0], 1, 1, 3, 2) * slice(x[0], 1, 6, 3, -3); },
       [](Inputs x) { return broadcast_to(x[1], {2, 2, 3, 5}); },
       [](Inputs x) { return concat({x[1], x[0], slice(x[0], 1, 0, 0), x[1]}, 1); }});
}

TEST(Gradient, OfPadding) {
  std::vector<Formula> formulas;
  for (const auto mode :
       {Pad::Mode::Constant, Pad::Mode::Edge, Pad::Mode::Reflect, Pad::Mode::Wrap}) {
    formulas.emplace_back([=](Inputs x) { return pad(x[0], {{2, 0, -1}, {4, 0, 1}, mode}, x[1]); });
  }
  expect_finite_differences({{3, 2, 4}, {}}, formulas);
}

TEST(Gradient, OfLookupsWithRepeatedIndices) {
  const auto some = [](Value x) { return indices(x, {3, -1, 0, 1, 2, 1}, {2, 3}); };
  expect_finite_differences(
      {{3, 4}, {2, 3}},
      {[=](Inputs x) { return gather(x[0], some(x[0]), 1); },
       [=](Inputs x) { return gather_elements(x[0], some(x[0]), 1); },
       [=](Inputs x) { return scatter(x[0], some(x[0]), x[1], 1); },
       [=](Inputs x) { return scatter(x[0], some(x[0]), x[1], 1, Reduction::Sum); }});
}

TEST(Gradient, OfMatrixProducts) {
  expect_finite_differences(
      {{2, 1, 3, 4}, {3, 4, 2}, {4}},
      {[](Inputs x) { return matmul(x[0], x[1]); }, [](Inputs x) { return matmul(x[0], x[2]); }});
}

TEST(Gradient, OfWindows) {
  const Window window{{{3, 2, 1, 1, 0}, {2, 1, 2, 2, 1}}};
  const auto conv = [=](Value x, Value filters) { return wire(Conv{window, 2}, {x, filters}); };
  expect_finite_differences(
      {{2, 4, 5, 3}, {4, 2, 3, 2}},
      {[=](Inputs x) { return conv(x[0], x[1]); },
       [=](Inputs x) { return conv(x[0], cast(weight(x[0], {6, 2, 3, 2}), x[0].dtype())); },
       [=](Inputs x) { return wire(ConvTranspose{window, 2, {1, 0}}, x); },
       [=](Inputs x) { return wire(ConvTranspose{window, 1, {3, 2}}, x); },
       [=](Inputs x) { return wire(Pool{window, Pool::Kind::Sum}, {x[0]}); },
       [=](Inputs x) { return wire(Pool{window, Pool::Kind::Max}, {x[0]}); }});
}

TEST(Gradient, OfResizing) {
  using Method = Resize::Method;
  std::vector<Formula> formulas;
  for (const Resize& op :
       {Resize{.axis = 1, .length = 9},
        Resize{.axis = 1, .length = 3, .method = Method::Cubic, .antialias = true},
        Resize{.axis = 2,
               .length = 7,
               .method = Method::Linear,
               .mapping = Resize::Mapping::TfCropAndResize,
               .crop_end = 1.5,
               .outside_value = 2}}) {
    formulas.emplace_back([=](Inputs x) { return wire(op, x); });
  }
  expect_finite_differences({{2, 5, 3}}, formulas);
}

TEST(Gradient, OfCompositesIsThatOfTheirParts) {
  expect_finite_differences({{1, 2, 3, 4}, {1, 1, 3, 4}, {1, 1, 3, 2}, {1, 1, 1, 3}},
                            {[](Inputs x) { return wire(Softmax{2}, {x[0]}); },
                             [](Inputs x) { return wire(LogSoftmax{3}, {x[0]}); },
                             [](Inputs x) { return normalize_from(x[0], 2, 0.1); },
                             [](Inputs x) { return normalize_from(x[0], 3, 0.1, false); },
                             [](Inputs x) { return wire(Attention{.scale = 0.5}, x); }});
}

TEST(Gradient, CanBeTakenTwice) {
  expect_finite_differences({{1, 2, 5}}, {[](Inputs x) {
                              const Value at = watch(x[0]);
                              const Value filters = cast(weight(at, {3, 2, 2}), at.dtype());
                              const Value y =
                                  apply(Fn::Tanh, {wire(Conv{{{{2, 2}}}}, {at, filters})});
                              return differentiate(y, {}, {&at, 1})[0];
                            }});
}

TEST(Gradient, SumsOverReadersBeforeGoingOn) {
  // There are 2^60 paths, and each node is visited once.
  const Wiring doubling = gradients_of(
      [](Inputs x) {
        Value y = x[0];
        for (int level = 0; level < 60; ++level) y = y + y;
        return y;
      },
      false);
  EXPECT_THAT(elements<float>(reference(doubling, {random_floats({1})})[0]), ElementsAre(0x1p60F));
}

TEST(Gradient, NamesTheOperatorsOnThePathThatHaveNoRule) {
  const auto error = [](const Formula& formula) {
    // A runner learns the outputs from its example, and cannot run a loop to do so.
    const Wiring wiring = [&](Inputs x) {
      return x[0].rank() == 0 ? x[0] : gradients_of(formula)(x)[0];
    };
    return error_of([&] { Runner(wiring, {random_floats({})}).run({random_floats({2, 2})}); });
  };
  EXPECT_THAT(error([](Inputs x) {
                x[0].graph().set_name("running");
                const Value y = cumulate(Reduction::Product, x[0], 0);
                x[0].graph().set_name("volume");
                return wire(Determinant{}, {exp(y)});
              }),
              HasSubstr(R"(no gradient rule for Cumulate "running", Determinant "volume")"));
  EXPECT_THAT(
      error([](Inputs x) {
        const auto body = [](const Turn& turn) { return Values{exp(turn.carried[0])}; };
        return loop({.trips = x[0].graph().add_dims({2}, {}), .carried = {x[0]}, .body = body})[0];
      }),
      HasSubstr("no gradient rule for Loop"));
  expect_finite_differences(
      {{2, 2}}, {[](Inputs x) { return x[0] * wire(Determinant{}, {weights_for(x[0])}); }});
}

}  // namespace
}  // namespace infer::test
