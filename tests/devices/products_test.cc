#include "devices/fixture.h"
#include "ops/attention.h"
#include "ops/block_matmul.h"
#include "ops/elementwise.h"
#include "ops/integer_product.h"
#include "ops/matmul.h"
#include "ops/views.h"

namespace infer::test {
namespace {

using testing::ElementsAre;

constexpr Tolerance kSums{1e-4, 1e-4};
constexpr Tolerance kHalfSums{4e-3, 2e-2};

Value relu(Value x) { return apply(Fn::Max, x, 0); }

Value weight_like(Value x, const Shape& shape, unsigned seed = 100) {
  return constant(x, random_floats(shape, seed).cast(x.dtype()));
}

Tensors as(DType dtype, Tensors tensors) {
  for (Tensor& tensor : tensors) tensor = tensor.cast(dtype);
  return tensors;
}

TEST_P(OnEachDevice, MultipliesByWeightsWithAnEpilogue) {
  const auto layer = [](Inputs x) {
    return relu(matmul(x[0], weight_like(x[0], {72, 40})) + weight_like(x[0], {40}) + x[1]);
  };
  const auto inputs = [](int64_t rows) {
    return Tensors{random_floats({rows, 72}), random_floats({rows, 40}, 2)};
  };
  Tensors special = inputs(37);
  special[0] = with_element(with_element(special[0], 3, kNaN), -1, kInfinity);
  EXPECT_THAT(expect_right(layer, {inputs(1), inputs(6), special, inputs(37)}, kSums),
              ElementsAre("MatMul"));
  expect_right(layer, {as(DType::F16, inputs(37))}, kHalfSums);
}

TEST_P(OnEachDevice, KeepsAllTheDigitsOfFloat32) {
  // TF32 would round both factors to 1.
  const Tensor x = Tensor::scalar(1 + 0x1p-12F).view({64, 64}, {0, 0}).clone();
  expect_right([](Inputs in) { return matmul(in[0], in[1]); }, {{x, x}}, {1e-5, 0});
  const Conv conv{{{{1}, {1}}, true}};
  expect_right(
      [=](Inputs in) { return wire(conv, {in[0], constant(in[0], x.reshaped({64, 64, 1, 1}))}); },
      {{x.reshaped({1, 8, 8, 64})}}, {1e-5, 0});
}

TEST_P(OnEachDevice, MultipliesOneRowByWeightsThatAreStoredNarrow) {
  const Tensor narrow = random_floats({300, 70}).cast(DType::BF16).cast(DType::F32);
  // The second plan needs the weight in another form, after a GPU has taken the only copy.
  expect_right([&](Inputs x) { return matmul(x[0], constant(x[0], narrow)); },
               {{random_floats({1, 300})}, {random_floats({3, 300})}}, kSums);
}

TEST_P(OnEachDevice, MultipliesBatchesThatBroadcastOrAreTransposed) {
  const auto products = [](Inputs x) {
    return Values{matmul(x[0], transpose_matrices(x[1])), matmul(transpose_matrices(x[0]), x[0])};
  };
  expect_right(products,
               {{random_floats({2, 3, 130, 19}), random_floats({1, 3, 200, 19})},
                {random_floats({2, 3, 2, 5}), random_floats({1, 3, 3, 5})}},
               kSums);
}

TEST_P(OnEachDevice, MultipliesAViewThatIsNotAligned) {
  const auto product = [](Inputs x) {
    return matmul(slice(x[0], 1, 1, 72), weight(x[0], {72, 40}));
  };
  expect_right(product, {{random_floats({37, 76})}}, kSums);
}

TEST_P(OnEachDevice, MultipliesBytesExactly) {
  const auto products = [](Inputs x) {
    const Value zero = constant(x[0], Tensor::scalar<std::uint8_t>(131));
    const Value right_zero = constant(x[0], Tensor::scalar<std::int8_t>(-3));
    const Quantized left{x[0], {}, zero};
    const auto levels = [&](const Shape& shape) {
      return Quantized{
          constant(x[0], random_integers(shape, -128, 127, DType::I8)), {}, right_zero};
    };
    const Conv conv{{{{.size = 3, .pad_before = 1, .pad_after = 1}}}};
    return Values{integer_matmul(left, levels({700, 20}), DType::I32),
                  integer_conv(conv, left, levels({10, 6, 3}), DType::F32)};
  };
  expect_right(products, {{random_integers({2, 6, 700}, 0, 255, DType::U8)}}, kExact);
}

TEST_P(OnEachDevice, MultipliesByQuantizedBlocks) {
  const auto product = [](Inputs x) {
    const Value levels = constant(x[0], random_integers({24, 3, 16}, 0, 255, DType::U8));
    const Value zeros = constant(x[0], random_integers({24, 3}, 0, 15, DType::F32));
    return wire(BlockMatMul{4}, {x[0], levels, weight(x[0], {24, 3}), zeros});
  };
  expect_right(product, {{random_floats({1, 96})}, {random_floats({20, 96})}}, kSums);
}

TEST_P(OnEachDevice, ConvolvesWithAnEpilogue) {
  const WindowAxis same{.size = 3, .pad_before = 1, .pad_after = 1};
  const auto block = [=](Inputs x) {
    const Value y = wire(Conv{{{same, same}, true}}, {x[0], weight_like(x[0], {16, 16, 3, 3})});
    return relu(y + weight_like(x[0], {16}) + x[0]);
  };
  const Tensor image = random_floats({2, 9, 11, 16});
  EXPECT_THAT(expect_right(block, {{image}}, kSums), ElementsAre("Conv"));
  expect_right(block, {{image.cast(DType::F16)}}, kHalfSums);
}

TEST_P(OnEachDevice, KeepsANanAndAnInfinityThroughARectifiedConvolution) {
  const auto block = [](Inputs x) {
    const Value filters = constant(x[0], random_floats({16, 16, 1, 1}, 1, 0.5, 1));
    return relu(wire(Conv{{{{1}, {1}}, true}}, {x[0], filters}) + weight(x[0], {16}));
  };
  const Tensor image = random_floats({2, 9, 11, 16});
  expect_right(block, {{with_element(with_element(image, 0, kNaN), -1, kInfinity)}}, kSums);
}

TEST_P(OnEachDevice, ConvolvesInGroupsAndWithAnyWindow) {
  const WindowAxis uneven{.size = 3, .stride = 2, .dilation = 2, .pad_before = 1, .pad_after = 2};
  const auto convolutions = [=](Inputs x) {
    const Window window{{uneven, {2}}};
    const Window strided{{{.size = 4, .stride = 2, .pad_before = 1, .pad_after = 1}, uneven}};
    return Values{wire(Conv{window, 2}, {x[0], weight(x[0], {20, 3, 3, 2})}),
                  wire(Conv{window, 6}, {x[0], weight(x[0], {6, 1, 3, 2})}),
                  wire(Conv{window}, {x[0], x[1]}),
                  wire(ConvTranspose{strided, 2, {0, 1}}, {x[0], weight(x[0], {6, 9, 4, 3})})};
  };
  expect_right(convolutions, {{random_floats({2, 6, 12, 7}), random_floats({9, 6, 3, 2})}}, kSums);
  const auto along_one_axis = [=](Inputs x) {
    return wire(Conv{{{uneven}, true}}, {x[0], weight(x[0], {24, 40, 3})});
  };
  expect_right(along_one_axis, {{random_floats({1, 5, 40})}, {random_floats({1, 90, 40})}}, kSums);
}

Tensors attention_inputs(int64_t queries, int64_t keys, int64_t depth = 16) {
  return {random_floats({2, 6, queries, depth}, 1), random_floats({2, 2, keys, depth}, 2),
          random_floats({2, 2, keys, depth + 8}, 3), random_floats({2, 1, queries, keys}, 4)};
}

TEST_P(OnEachDevice, AttendsWithSharedHeadsAndAMask) {
  const auto attention = [](Inputs x) { return wire(Attention{0.4}, x); };
  const auto steps = expect_right(attention,
                                  {attention_inputs(1, 2), attention_inputs(1, 4500),
                                   attention_inputs(37, 70), attention_inputs(5, 40, 200)},
                                  kSums);
  EXPECT_THAT(steps, ElementsAre("Attention"));
}

TEST_P(OnEachDevice, AttendsInHalfPrecisionWithNoMask) {
  Tensors inputs = as(DType::F16, attention_inputs(37, 70, 64));
  inputs.pop_back();
  inputs[2] = inputs[1];
  expect_right([](Inputs x) { return wire(Attention{0.125}, x); }, {inputs}, {4e-3, 2e-3});
}

TEST_P(OnEachDevice, AttendsToNothingWhereEveryKeyIsMasked) {
  for (const int64_t queries : {1, 5}) {
    Tensors inputs = attention_inputs(queries, 100);
    const std::span mask = inputs[3].mutable_values<float>();
    std::ranges::fill(mask.first(100), -kInfinity);
    std::ranges::fill(mask.last(100).first(80), -kInfinity);
    expect_right([](Inputs x) { return wire(Attention{0.4}, x); }, {inputs}, kSums);
    inputs.push_back(random_integers({2, 1, queries, 100}, 0, 1, DType::F32));
    expect_right([](Inputs x) { return wire(Attention{3, true, 0.2}, x); }, {inputs}, kSums);
  }
}

}  // namespace
}  // namespace infer::test
