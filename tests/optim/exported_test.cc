// Whole blocks, as PyTorch writes them to ONNX.

#include <gmock/gmock.h>

#include "infer/infer.h"
#include "support/onnx_builder.h"
#include "support/tensors.h"

namespace infer::test {
namespace {

using testing::ElementsAre;

/// The steps of the optimized model, which must compute what the plain one does.
Strings steps_of(const OnnxBuilder& m, const Model& model, const Tensor& x) {
  const NamedTensors inputs{{"x", x}};
  EXPECT_TRUE(is_close(Context(model).run(inputs).at(0),
                       Context(Model::from_bytes(m.bytes(), {.optimize = false})).run(inputs).at(0),
                       {1e-4, 1e-4}));
  Strings steps;
  for (const StepReport& step : inspect(model, inputs).steps) steps.push_back(step.op);
  return steps;
}

TEST(ExportedBlocks, RunAConvolutionBatchNormResidualAndActivationAsOneStep) {
  OnnxBuilder m;
  unsigned seed = 0;
  const auto weight = [&](const Shape& shape) {
    return m.weight(random_floats(shape, ++seed, 0.05F, 0.5F));
  };
  const auto convolve = [&](const std::string& x, int64_t channels) {
    const std::string y =
        m.node("Conv", {x, weight({8, channels, 3, 3}), weight({8})}, {{"pads", Ints{1, 1, 1, 1}}});
    return m.node("BatchNormalization", {y, weight({8}), weight({8}), weight({8}), weight({8})});
  };
  m.input("x", DType::F32, {"batch", 3, "height", "width"});
  const std::string stem = m.node("Relu", {convolve("x", 3)});
  const std::string block = m.node("Relu", {m.node("Add", {convolve(stem, 8), stem})});
  m.output(m.node("Flatten", {m.node("GlobalAveragePool", {block})}));
  EXPECT_THAT(steps_of(m, Model::from_bytes(m.bytes()), random_floats({2, 3, 5, 6})),
              ElementsAre("Conv", "Conv", "ReduceMean"));
}

TEST(ExportedBlocks, RunAnEncoderLayerWithNoShapeArithmeticOrCopyAtAnyLength) {
  OnnxBuilder m(14);
  unsigned seed = 0;
  const auto weight = [&](const Shape& shape) {
    return m.weight(random_floats(shape, ++seed, -0.3F, 0.3F));
  };
  const auto number = [&](float value) { return m.weight(Tensor::scalar(value)); };
  const auto ints = [&](const Ints& values) {
    return m.weight(Tensor::copy(values, {std::ssize(values)}));
  };
  const auto linear = [&](const std::string& x) {
    return m.node("Add", {weight({16}), m.node("MatMul", {x, weight({16, 16})})});
  };
  const auto reshape = [&](const std::string& x, const Ints& last_sizes) {
    Strings sizes;
    for (const int64_t axis : {0, 1}) {
      const std::string size =
          m.node("Gather", {m.node("Shape", {x}), m.weight(Tensor::scalar(axis))});
      sizes.push_back(m.node("Unsqueeze", {size, ints({0})}));
    }
    sizes.push_back(ints(last_sizes));
    return m.node("Reshape", {x, m.node("Concat", sizes, {{"axis", 0}})});
  };
  const auto heads = [&](const Ints& order) {
    return m.node("Transpose", {reshape(linear("x"), {-1, 8})}, {{"perm", order}});
  };
  const auto mean = [&](const std::string& x) {
    return m.node("ReduceMean", {x}, {{"axes", Ints{-1}}});
  };

  m.input("x", DType::F32, {"batch", "length", 16});
  const std::string scores = m.node("MatMul", {heads({0, 2, 1, 3}), heads({0, 2, 3, 1})});
  const std::string weights = m.node("Softmax", {m.node("Div", {scores, number(2.83F)})});
  const std::string mixed = m.node("Transpose", {m.node("MatMul", {weights, heads({0, 2, 1, 3})})},
                                   {{"perm", Ints{0, 2, 1, 3}}});
  const std::string sum = m.node("Add", {linear(reshape(mixed, {16})), "x"});
  const std::string centered = m.node("Sub", {sum, mean(sum)});
  const std::string variance = mean(m.node("Pow", {centered, number(2)}));
  const std::string deviation = m.node("Sqrt", {m.node("Add", {variance, number(1e-12F)})});
  const std::string y = linear(m.node("Mul", {m.node("Div", {centered, deviation}), weight({16})}));
  const std::string erf = m.node("Erf", {m.node("Div", {y, number(1.4142135F)})});
  m.output(m.node("Mul", {m.node("Mul", {y, m.node("Add", {erf, number(1)})}), number(0.5F)}));

  const Model model = Model::from_bytes(m.bytes());
  for (const int64_t length : {5, 2, 40}) {
    EXPECT_THAT(steps_of(m, model, random_floats({3, length, 16})),
                ElementsAre("MatMul", "Attention", "MatMul", "LayerNorm", "MatMul"));
  }
  EXPECT_EQ(model.statistics().plans_built, 1);
}

}  // namespace
}  // namespace infer::test
