// The operators other than products. A device compiles a kernel for each step, so one step often
// computes several functions, which `picked` keeps apart.

#include "devices/fixture.h"
#include "ops/bit_cast.h"
#include "ops/concat.h"
#include "ops/cumulate.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/layer_norm.h"
#include "ops/pad.h"
#include "ops/pool.h"
#include "ops/quantize.h"
#include "ops/resize.h"
#include "ops/scatter.h"
#include "ops/softmax.h"
#include "ops/top_k.h"
#include "ops/views.h"
#include "support/expect.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Row `i` of `x[0]` and `x[1]` goes through function `i`, which `x[2 + i]` selects.
Value picked(Inputs x, std::span<const Fn> functions) {
  Value result = x[0];
  for (size_t index = 0; index < functions.size(); ++index) {
    const Fn fn = functions[index];
    const Value y = function_of(fn).arity == 1 ? apply(fn, {x[0]}) : apply(fn, {x[0], x[1]});
    result = where(x[2 + index], cast(y, result.dtype()), result);
  }
  return result;
}

/// The inputs for `picked`: each of the numbers with each of the others, in every row.
Tensors pairs_of(const Tensor& firsts, const Tensor& seconds, int64_t rows) {
  const Shape shape{rows, firsts.size(), seconds.size()};
  Tensors inputs{firsts.view(shape, {0, 1, 0}).clone(), seconds.view(shape, {0, 0, 1}).clone()};
  for (int64_t row = 0; row < rows; ++row) {
    inputs.push_back(Tensor::zeros(DType::Bool, {rows, 1, 1}));
    inputs.back().mutable_values<bool>()[row] = true;
  }
  return inputs;
}

constexpr size_t kFunctionsInAStep = 8;

std::vector<Fn> functions_for(DType dtype) {
  std::vector<Fn> all;
  for (auto number = int(Fn::Neg); number < int(Fn::Where); ++number) {
    const Function& function = function_of(Fn(number));
    if (is_float(dtype) ? function.on_floats != nullptr : function.on_signed != nullptr) {
      all.push_back(function.fn);
    }
  }
  return all;
}

TEST_P(OnEachDevice, ComputesEveryFunction) {
  const Tensor floats = Tensor::copy(
      {0.F, 1.F, -1.F, 0.5F, -0.3F, 2.5F, -3.5F, 7.25F, -20.F, 60.F, kInfinity, -kInfinity, kNaN},
      {13});
  const Tensor integers = Tensor::copy<int64_t>({1, -1, 2, 3, -7, 31, 33, 64, 100, -128}, {10});
  const Tensor extremes = Tensor::copy<int64_t>({1, -3, 5, 127, INT32_MIN + 1, INT64_MAX}, {6});
  const std::vector<std::pair<Tensor, Tensor>> operands{
      {floats, floats},
      {extremes.cast(DType::I32), integers.cast(DType::I32)},
      {extremes.cast(DType::U64), integers.cast(DType::U64)}};
  for (const auto& [firsts, seconds] : operands) {
    const std::vector<Fn> all = functions_for(firsts.dtype());
    for (size_t first = 0; first < all.size(); first += kFunctionsInAStep) {
      const auto some =
          std::span(all).subspan(first, std::min(kFunctionsInAStep, all.size() - first));
      SCOPED_TRACE(cat("from ", function_of(some[0]).name));
      expect_right([=](Inputs x) { return picked(x, some); },
                   {pairs_of(firsts, seconds, std::ssize(some))});
    }
  }
}

TEST_P(OnEachDevice, RoundsAndWrapsNarrowTypesAtEachStep) {
  const auto chain = [](Inputs x) { return (x[0] * x[1] + x[0]) / x[1]; };
  for (const DType dtype : {DType::I8, DType::U16, DType::I64}) {
    expect_right(chain,
                 {{random_integers({300}, -900, 900, dtype), random_integers({300}, 1, 99, dtype)}},
                 kExact);
  }
  const Tensor a = random_floats({300}, 1, -9, 9);
  const Tensor b = random_floats({300}, 2, 1, 9);
  expect_right(chain, {{a.cast(DType::F16), b.cast(DType::F16)}}, {2e-3, 1e-3});
  expect_right(chain, {{a.cast(DType::BF16), b.cast(DType::BF16)}}, {2e-2, 1e-2});
  expect_right([](Inputs x) { return exp(x[0]) / 3; }, {{a.cast(DType::F64)}}, {1e-14, 0});
}

TEST_P(OnEachDevice, CastsAsTheReferenceDoes) {
  const Tensor x = Tensor::copy({0.F, -0.9F, 1.7F, -129.F, 255.5F, 65520.F, 1.00048828125F, 6e-8F,
                                 3e9F, -1e19F, 2e19F, kInfinity, -kInfinity, kNaN},
                                {14});
  const auto casts = [](Inputs in) {
    Values results;
    for (const DType to :
         {DType::Bool, DType::I8, DType::U32, DType::I64, DType::U64, DType::F16, DType::BF16}) {
      results.push_back(cast(in[0], to));
    }
    results.push_back(bit_cast(in[0], DType::I32));
    return results;
  };
  expect_right(casts, {{x}}, kExact);
}

TEST_P(OnEachDevice, FusesABroadcastingChainOverViewsIntoOneStep) {
  const auto chain = [](Inputs x) {
    return apply(Fn::Silu, {reverse(x[0], 1) * x[1] + move_axis(x[2], 0, -1)});
  };
  const auto inputs = [](int64_t n) {
    return Tensors{random_floats({3, n, 5}), random_floats({3, 1, 5}), random_floats({5, 3, n})};
  };
  const auto steps = expect_right(chain, {inputs(4), inputs(300)});
  if (!is_cpu()) {
    EXPECT_THAT(steps, ElementsAre("Fused"));
  }
}

TEST_P(OnEachDevice, MovesElementsOfAnySize) {
  const auto moves = [](Inputs x) {
    const Value joined = concat({x[0], reverse(x[0], 2), x[0]}, 1);
    return Values{joined, move_axis(joined, 1, -1)};
  };
  for (const DType dtype : {DType::F32, DType::F8E4M3}) {
    expect_right(moves, {{random_floats({2, 45, 33}).cast(dtype)}}, kExact);
  }
}

TEST_P(OnEachDevice, Pads) {
  using enum Pad::Mode;
  for (const Pad::Mode mode : {Constant, Edge, Reflect, Wrap}) {
    expect_right(
        [=](Inputs x) { return pad(x[0], {{0, 2, 9}, {0, 3, 1}, mode}, scalar_like(x[0], 7)); },
        {{random_floats({2, 5, 4})}, {random_floats({2, 1, 2})}}, kExact);
  }
}

TEST_P(OnEachDevice, Gathers) {
  const auto lookups = [](Inputs x) {
    // Such a table is stored in 16 bits.
    const Value table = constant(x[0], random_floats({70, 300}).cast(DType::BF16).cast(DType::F32));
    return Values{gather(x[0], x[1], 1), gather(table, x[1], 0) * 2,
                  gather_elements(x[0], reshape(x[1], {x[1].size(0), x[1].size(1), 1}), 1),
                  flat_index(x[1], {9, 11, 10}), iota(x[0].graph(), x[0].size(2)) * 3};
  };
  expect_right(lookups, {{random_floats({4, 9, 70}), random_integers({4, 3}, -9, 8)}}, kExact);
}

TEST_P(OnEachDevice, ScattersInOrder) {
  const Tensors inputs{random_floats({3, 5, 4}), random_integers({3, 200, 2}, -5, 4),
                       random_floats({3, 200, 2}, 2)};
  const auto scatters = [](Inputs x) {
    return Values{scatter(x[0], x[1], x[2], 1), scatter(x[0], x[1], x[2], 1, Reduction::Sum)};
  };
  expect_right(scatters, {inputs}, kExact);
}

TEST_P(OnEachDevice, ReportsABadIndexOrDivisorAndGoesOn) {
  const auto wiring = [](Inputs x) { return Values{gather(x[0], x[1], 0), x[1] / x[2]}; };
  const auto call = [](int64_t index, int64_t divisor) {
    return Tensors{random_floats({5, 3}), Tensor::copy<int64_t>({1, index}, {2}),
                   Tensor::copy<int64_t>({1, divisor}, {2})};
  };
  Runner device = runner(wiring, call(0, 1));
  for (const int64_t index : {int64_t{5}, int64_t{-6}, int64_t{1} << 32, INT64_MIN}) {
    const std::string error = error_of([&] { device.run(call(index, 1)); });
    EXPECT_THAT(error,
                HasSubstr(cat("the index ", index, " is out of range for an axis of size 5")));
    EXPECT_THAT(error, HasSubstr("Gather"));
  }
  EXPECT_THAT(error_of([&] { device.run(call(1, 0)); }), HasSubstr("divided by zero"));
  EXPECT_TRUE(are_close(device.run(call(-5, 2)), reference(wiring, call(-5, 2))));
}

TEST_P(OnEachDevice, Reduces) {
  using enum Reduction;
  const auto floats = [](Inputs x) {
    return Values{reduce(Mean, x[0], {2}) + 1, reduce(Max, x[0], {1}), reduce(Sum, x[0], {0, 2})};
  };
  expect_right(floats,
               {{random_floats({3, 5, 7})},
                {with_element(random_floats({2, 300, 41}), 50, kNaN)},
                {random_floats({2, 2, 9001})}},
               {1e-5, 1e-4});
  const auto integers = [](Inputs x) {
    return Values{reduce(Mean, x[0], {1}), reduce(Min, x[0], {1}), reduce(Product, x[0], {0})};
  };
  expect_right(integers, {{random_integers({6, 700}, -100, 127, DType::I8)}}, kExact);
}

TEST_P(OnEachDevice, FindsExtremesAndCumulates) {
  const Tensor ties = random_integers({5, 600}, 0, 40, DType::F32);
  const auto wiring = [](Inputs x) {
    return Values{arg_max(x[0], 1), arg_min(x[0], 0), cumulate(Reduction::Sum, x[0], 1)};
  };
  expect_right(wiring, {{ties}, {with_element(with_element(ties, 700, kNaN), 900, kNaN)}}, kExact);
}

TEST_P(OnEachDevice, Normalizes) {
  const auto norms = [](Inputs x) {
    return Values{wire(LayerNorm{2, 1e-5}, {x[0]}) * x[1] + x[1],
                  wire(LayerNorm{1, 1e-5, false}, {x[0]}), wire(Softmax{2}, {x[0]}),
                  wire(LogSoftmax{1}, {x[0]})};
  };
  const auto inputs = [](int64_t lines, int64_t length) {
    return Tensors{random_floats({2, lines, length}, 1, 95, 105), random_floats({length})};
  };
  Tensors special = inputs(3, 5);
  special[0] = with_element(with_element(special[0], 1, kNaN), -1, -kInfinity);
  expect_right(norms, {inputs(37, 3), inputs(3, 1500), special}, {1e-4, 1e-4});
}

TEST_P(OnEachDevice, NormalizesHalvesInOneStepThoughTheModelWidensThem) {
  const auto norm = [](Inputs x) {
    return cast(wire(LayerNorm{1, 1e-5, false}, {cast(x[0], DType::F32)}), DType::F16) * x[1];
  };
  // Their squares are too large for float16.
  const Tensors inputs{random_floats({3, 70}, 1, -900, 900).cast(DType::F16),
                       random_floats({70}).cast(DType::F16)};
  const auto steps = expect_right(norm, {inputs}, {2e-3, 1e-4});
  if (!is_cpu()) {
    EXPECT_THAT(steps, ElementsAre("RMSNorm"));
  }
}

TEST_P(OnEachDevice, Pools) {
  const Window window{
      {{.size = 3, .stride = 2, .pad_before = 1, .pad_after = 1}, {.size = 2, .dilation = 2}}};
  const auto pools = [=](Inputs x) {
    return Values{wire(Pool{window, Pool::Kind::Max}, {x[0]}),
                  wire(Pool{window, Pool::Kind::Sum}, {x[0]}) / 6};
  };
  expect_right(pools, {{with_element(random_floats({2, 5, 9, 8}), 30, kNaN)}});
  expect_right([=](Inputs x) { return wire(Pool{window, Pool::Kind::Max}, {x[0]}); },
               {{random_integers({2, 5, 9, 8}, -128, -100, DType::I8)}}, kExact);
}

TEST_P(OnEachDevice, CountsIn64BitsWhenASizeNeedsThem) {
  const Tensor places = Tensor::copy<int64_t>({3, -1, 1, int64_t{5} << 32}, {2, 2});
  expect_right([](Inputs x) { return flat_index(x[0], {7, int64_t{1} << 40}); }, {{places}},
               kExact);
}

TEST_P(OnEachDevice, Resizes) {
  using enum Resize::Method;
  const auto resizes = [](Inputs x) {
    const Resize crop{.axis = 2,
                      .length = 9,
                      .method = Cubic,
                      .mapping = Resize::Mapping::TfCropAndResize,
                      .crop_start = -0.3,
                      .crop_end = 0.9,
                      .outside_value = 5};
    return Values{wire(Resize{.axis = 1, .length = 13}, {x[0]}),
                  wire(Resize{.axis = 1, .length = 3, .method = Linear, .antialias = true}, {x[0]}),
                  wire(crop, {x[0]})};
  };
  expect_right(resizes, {{random_floats({2, 7, 6})}});
}

TEST_P(OnEachDevice, Quantizes) {
  const auto round_trip = [](Inputs x) {
    const Quantized levels = quantize_dynamically(x[0]);
    return Values{levels.levels, dequantize(levels)};
  };
  expect_right(round_trip, {{random_floats({7, 40}, 1, -2, 5)}});
}

}  // namespace
}  // namespace infer::test
