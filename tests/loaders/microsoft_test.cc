// Each com.microsoft operator is held against the same work spelled in standard operators, or
// against numbers that follow from its definition.
#include <gmock/gmock.h>

#include "infer/context.h"
#include "support/expect.h"
#include "support/onnx_builder.h"
#include "support/tensors.h"

namespace infer::test {
namespace {

using std::int32_t, std::int64_t, std::uint8_t;
using testing::HasSubstr;

class Microsoft : public testing::Test {
 protected:
  Microsoft() { m.import_opset("com.microsoft", 1); }

  std::string given(const Tensor& value) {
    const std::string name = "input" + std::to_string(inputs_.size());
    inputs_.set(name, value);
    return m.input(name, value.dtype());
  }
  std::string floats(const Shape& shape) { return given(random_floats(shape, ++seed_)); }
  std::string bytes(const Shape& shape) {
    return m.weight(random_floats(shape, ++seed_, 0, 256).cast(DType::U8));
  }
  template <class T>
  std::string number(T value) {
    return m.weight(Tensor::scalar(value));
  }
  std::string list(const Ints& values) {
    return m.weight(Tensor::copy(values, {std::ssize(values)}));
  }

  std::string ms(const std::string& type, const Strings& inputs, const Attributes& settings = {}) {
    return m.node("com.microsoft." + type, inputs, settings);
  }
  std::string add(const std::string& a, const std::string& b) { return m.node("Add", {a, b}); }

  NamedTensors run(bool optimize = true) {
    return Context(Model::from_bytes(m.bytes(), {.threads = 1, .optimize = optimize})).run(inputs_);
  }
  void expect_same(const std::string& actual, const std::string& expected,
                   DType dtype = DType::F32) {
    for (const std::string& name : {actual, expected}) m.output(m.node("Identity", {name}), dtype);
  }
  void TearDown() override {
    if (is_refused_) return;
    for (const bool optimize : {true, false}) {
      const NamedTensors outputs = run(optimize);
      ASSERT_FALSE(outputs.empty());
      for (size_t pair = 0; pair < outputs.size() / 2; ++pair) {
        EXPECT_TRUE(is_close(outputs.at(2 * pair), outputs.at(2 * pair + 1))) << "pair " << pair;
      }
    }
  }
  void expect_refusal(const std::string& output, const std::string& cause) {
    is_refused_ = true;
    m.output(output);
    EXPECT_THAT(error_of([&] { run(); }), HasSubstr(cause));
  }

  OnnxBuilder m{24, 10};

 private:
  NamedTensors inputs_;
  unsigned seed_ = 0;
  bool is_refused_ = false;
};

TEST_F(Microsoft, Activations) {
  const auto x = floats({3, 8});
  const auto bias = floats({8});
  expect_same(ms("Gelu", {x}), m.node("Gelu", {x}));
  expect_same(ms("BiasGelu", {x, bias}), m.node("Gelu", {add(x, bias)}));
  expect_same(ms("FastGelu", {x, bias}), m.node("Gelu", {add(x, bias)}, {{"approximate", "tanh"}}));
  expect_same(ms("QuickGelu", {x}), m.node("Swish", {x}, {{"alpha", 1.702}}));
}

TEST_F(Microsoft, Normalizations) {
  const Attributes epsilon{{"epsilon", 0.1}};
  const auto x = floats({2, 3, 8});
  const auto skip = floats({2, 3, 8});
  const auto gain = floats({8});
  const auto shift = floats({8});
  const auto bias = floats({8});
  const auto sum = add(add(x, skip), bias);
  expect_same(ms("SkipLayerNormalization", {x, skip, gain, shift, bias}, epsilon),
              m.node("LayerNormalization", {sum, gain, shift}, epsilon));
  m.node_into({"y", "", "", "sum"}, "com.microsoft.SkipSimplifiedLayerNormalization",
              {x, skip, gain, bias}, epsilon);
  expect_same("y", m.node("RMSNormalization", {sum, gain}, epsilon));
  expect_same("sum", sum);
}

TEST_F(Microsoft, EmbedLayerNormalization) {
  const auto ids = given(Tensor::copy<int32_t>({4, 0, 2, 1, 1, 3}, {2, 3}));
  const auto mask = given(Tensor::copy<int32_t>({1, 1, 1, 1, 0, 0}, {2, 3}));
  const auto words = floats({5, 8});
  const auto places = floats({6, 8});
  const auto gain = floats({8});
  const Strings out = m.node_with_outputs(2, "com.microsoft.EmbedLayerNormalization",
                                          {ids, "", words, places, "", gain, gain, mask});
  const auto sum = add(m.node("Gather", {words, ids}), m.node("Gather", {places, list({0, 1, 2})}));
  expect_same(out[0], m.node("LayerNormalization", {sum, gain, gain}, {{"epsilon", 1e-12}}));
  expect_same(out[1], m.weight(Tensor::copy<int32_t>({3, 1}, {2})), DType::I32);
}

TEST_F(Microsoft, FusedProducts) {
  const auto a = floats({4, 3});
  const auto b = floats({4, 5});
  const auto product = m.node("Gemm", {a, b}, {{"transA", 1}, {"alpha", 0.5}});
  expect_same(ms("FusedMatMul", {a, b}, {{"transA", 1}, {"alpha", 0.5}}), product);
  expect_same(
      ms("FusedGemm", {a, b},
         {{"transA", 1}, {"alpha", 0.5}, {"activation", "LeakyRelu"}, {"activation_alpha", 0.3}}),
      m.node("LeakyRelu", {product}, {{"alpha", 0.3}}));
  const auto image = floats({1, 2, 5, 5});
  const auto filters = floats({3, 2, 3, 3});
  const auto residual = floats({1, 3, 3, 3});
  expect_same(ms("FusedConv", {image, filters, "", residual}, {{"activation", "Relu"}}),
              m.node("Relu", {add(m.node("Conv", {image, filters}), residual)}));
}

TEST_F(Microsoft, AttentionWithPadding) {
  const auto x = floats({2, 3, 8});
  const auto weights = floats({8, 24});
  const auto bias = floats({24});
  const auto products = m.node("MatMul", {x, weights});
  const auto thirds = [&](const std::string& all) {
    return m.node_with_outputs(3, "Split", {all}, {{"axis", 2}, {"num_outputs", 3}});
  };
  const Tensor flags = Tensor::copy<int32_t>({1, 1, 1, 1, 1, 0}, {2, 3});
  Strings standard = thirds(add(products, bias));
  standard.push_back(given(flags.cast(DType::Bool).reshaped({2, 1, 1, 3})));
  const auto expected =
      m.node("Attention", standard, {{"q_num_heads", 2}, {"kv_num_heads", 2}, {"is_causal", 1}});
  const Attributes settings{{"num_heads", 2}, {"unidirectional", 1}};
  for (const Tensor& mask : {flags, Tensor::copy<int32_t>({3, 2}, {2})}) {
    expect_same(ms("Attention", {x, weights, bias, given(mask)}, settings), expected);
  }
  const Strings parts = thirds(products);
  expect_same(
      ms("MultiHeadAttention", {parts[0], parts[1], parts[2], bias, given(flags)}, settings),
      expected);
}

class GroupQueryAttention : public Microsoft {
 protected:
  Strings step(const std::vector<int32_t>& lasts, int32_t total, Attributes settings) {
    settings.insert(settings.end(), {{"num_heads", 4}, {"kv_num_heads", 2}});
    return m.node_with_outputs(
        3, "com.microsoft.GroupQueryAttention",
        {queries, keys, values, past_keys, past_values, given(Tensor::copy(lasts, {2})),
         given(Tensor::scalar(total)), cosines, sines},
        settings);
  }

  const Attributes heads{{"q_num_heads", 4}, {"kv_num_heads", 2}};
  const std::string queries = floats({2, 1, 32});
  const std::string keys = floats({2, 1, 16});
  const std::string values = floats({2, 1, 16});
  const std::string past_keys = floats({2, 2, 4, 8});
  const std::string past_values = floats({2, 2, 4, 8});
  const std::string cosines = floats({9, 4});
  const std::string sines = floats({9, 4});
};

TEST_F(GroupQueryAttention, RotatesAppendsAndKeepsToItsWindow) {
  const Strings actual = step({4, 4}, 5, {{"do_rotary", 1}, {"local_window_size", 2}});
  const auto positions = given(Tensor::copy<int64_t>({4, 4}, {2, 1}));
  const auto turned = [&](const std::string& x, int count) {
    return m.node("RotaryEmbedding", {x, cosines, sines, positions}, {{"num_heads", count}});
  };
  const auto window = given(Tensor::copy({false, false, false, true, true}, {1, 5}));
  const Strings expected = m.node_with_outputs(
      3, "Attention", {turned(queries, 4), turned(keys, 2), values, window, past_keys, past_values},
      heads);
  for (int output = 0; output < 3; ++output) expect_same(actual[output], expected[output]);
  expect_same(ms("RotaryEmbedding", {queries, list({4}), cosines, sines}), turned(queries, 4));
}

TEST_F(GroupQueryAttention, WritesIntoACacheWithRoom) {
  const Strings actual = step({2, 1}, 3, {});
  const auto written = [&](const std::string& past, const std::string& fresh) {
    return m.node("TensorScatter",
                  {past, m.node("Reshape", {fresh, list({2, 2, 1, 8})}), list({2, 1})});
  };
  const auto all_keys = written(past_keys, keys);
  expect_same(actual[1], all_keys);
  expect_same(
      actual[0],
      m.node("Attention",
             {queries, all_keys, written(past_values, values), "", "", "", list({3, 2})}, heads));
}

TEST_F(GroupQueryAttention, RefusesALengthBeyondItsCache) {
  expect_refusal(step({9, 1}, 3, {})[0], "out of range");
}

TEST_F(Microsoft, FourBitBlocks) {
  const Tensor levels = random_floats({6, 48}, 9, 0, 16).cast(DType::U8);
  const Tensor packed = Tensor::zeros(DType::U8, {6, 24});
  for (int at = 0; at < levels.size(); ++at) {
    packed.mutable_values<uint8_t>()[at / 2] |= levels.values<uint8_t>()[at] << (at % 2 * 4);
  }
  const auto scales = m.weight(random_floats({6, 3}));
  const auto zeros =
      m.weight(Tensor::copy<uint8_t>({0x21, 0x0F}, {2}).view({6, 2}, {0, 1}).clone());
  const auto plain_zeros =
      m.weight(Tensor::copy<uint8_t>({1, 2, 15}, {3}).view({6, 3}, {0, 1}).clone());
  const auto table =
      m.node("DequantizeLinear", {m.weight(levels), scales, plain_zeros}, {{"block_size", 16}});

  const auto rows = given(Tensor::copy<int64_t>({5, 0, 3, 3}, {2, 2}));
  expect_same(
      ms("GatherBlockQuantized", {m.weight(packed), rows, scales, zeros}, {{"block_size", 16}}),
      m.node("Gather", {table, rows}));
  // The last block overhangs.
  const auto x = floats({2, 40});
  expect_same(ms("MatMulNBits", {x, m.weight(packed.reshaped({6, 3, 8})), scales, zeros},
                 {{"K", 40}, {"N", 6}, {"block_size", 16}}),
              m.node("Gemm", {x, m.node("Slice", {table, list({0}), list({40}), list({1})})},
                     {{"transB", 1}}));
}

TEST_F(Microsoft, MatMulNBitsRefusesTooFewLevels) {
  expect_refusal(ms("MatMulNBits", {floats({1, 64}), bytes({4, 1, 16}), floats({4, 2})},
                    {{"K", 64}, {"N", 4}, {"block_size", 32}}),
                 "4x1x16");
}

TEST_F(Microsoft, ProductsOfBytes) {
  const auto x = floats({3, 10});
  const auto weights = bytes({10, 7});
  const auto scales = m.weight(random_floats({7}, 1, 0.001, 0.01));
  const auto zeros = bytes({7});
  const auto bias = floats({7});
  const Strings a = m.node_with_outputs(3, "DynamicQuantizeLinear", {x});
  const auto expected = m.node("MatMul", {m.node("DequantizeLinear", a),
                                          m.node("DequantizeLinear", {weights, scales, zeros})});
  expect_same(ms("DynamicQuantizeMatMul", {x, weights, scales, zeros, bias}), add(expected, bias));
  expect_same(ms("MatMulIntegerToFloat", {a[0], weights, a[1], scales, a[2], zeros}), expected);
  expect_same(ms("QGemm", {a[0], a[1], a[2], weights, scales, zeros}), expected);
}

TEST_F(Microsoft, OperatorsOnLevels) {
  const Strings x{bytes({1, 3, 5, 5}), number(0.0213F), number<uint8_t>(100)};
  const Strings y{number(0.0171F), number<uint8_t>(60)};
  const auto real = m.node("DequantizeLinear", x);
  const auto levels = [&](const std::string& z) {
    return m.node("QuantizeLinear", {z, y[0], y[1]});
  };
  for (const std::string type : {"Add", "Mul"}) {
    expect_same(ms("QLinear" + type, {x[0], x[1], x[2], x[0], x[1], x[2], y[0], y[1]}),
                levels(m.node(type, {real, real})), DType::U8);
  }
  for (const std::string type : {"Sigmoid", "LeakyRelu", "GlobalAveragePool", "Softmax"}) {
    expect_same(ms("QLinear" + type, {x[0], x[1], x[2], y[0], y[1]}), levels(m.node(type, {real})),
                DType::U8);
  }
  expect_same(ms("QLinearConcat", {y[0], y[1], x[0], x[1], x[2], x[0], x[1], x[2]}, {{"axis", 1}}),
              levels(m.node("Concat", {real, real}, {{"axis", 1}})), DType::U8);
}

}  // namespace
}  // namespace infer::test
