#include <thread>

#include "support/onnx_text.h"
#include "support/tensors.h"

// The Python tests cover these calls in depth.
namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Model layers() {
  return model_from_text(R"(
    layers (float[n, 2] x, float[n, 2] shift) => (float[n, 2] y) <float[2, 2] w = {1, 2, 3, -4}> {
      product = MatMul(x, w)
      hidden = Relu(product)
      y = Add(hidden, shift)
    })");
}

Tensor pair(float a, float b) { return Tensor::copy({a, b}, {1, 2}); }

std::vector<float> run(const Model& model, const NamedTensors& inputs, size_t output = 0) {
  return elements<float>(Context(model).run(inputs).at(output));
}

TEST(Compose, MakesOrdinaryModelsThatOutliveTheirSources) {
  EXPECT_THAT(tensor_names(layers()), ElementsAre("x", "shift", "w", "product", "hidden", "y"));
  EXPECT_THAT(run(select(layers(), {"product"}), {{"x", pair(1, 1)}}), ElementsAre(4, -2));
  EXPECT_THAT(
      run(select(layers(), {}, {"product"}), {{"product", pair(-1, 3)}, {"shift", pair(1, 1)}}),
      ElementsAre(1, 4));
  const Model fixed = fix(layers(), {.inputs = {{"shift", pair(0, 1)}}, .dimensions = {{"n", 1}}});
  EXPECT_EQ(declared_shape(fixed.outputs()[0]), "1 x 2");
  EXPECT_THAT(run(compose(fixed, fixed), {{"x", pair(1, 1)}}), ElementsAre(7, 5));
  EXPECT_THAT(run(gradient(fixed, "y", {"x"}), {{"x", pair(1, 1)}}, 1), ElementsAre(1, 3));
}

TEST(Lazy, WritesGlueAroundAModel) {
  const Lazy bytes = Lazy::input({"bytes", DType::U8});
  const Lazy y = call(layers(), {{"x", bytes / 2 - 1}, {"shift", pair(1, 0)}}).at("y");
  const Model model = make_model({{"share", y / y.sum({-1}, true)}});
  EXPECT_THAT(run(model, {{"bytes", Tensor::copy<uint8_t>({6, 2}, {1, 2})}}),
              ElementsAre(3.F / 7, 4.F / 7));
  EXPECT_THAT(error_of([&] { y.evaluate(); }),
              HasSubstr(R"(input "bytes" (uint8, any shape) is missing)"));
}

TEST(Lazy, IsNotLimitedByTheCallStack) {
  Lazy x = pair(1, 2);
  for (int step = 0; step < 30000; ++step) x = -x;
  EXPECT_THAT(elements<float>(x.evaluate()), ElementsAre(1, 2));
  for (int step = 0; step < 1000000; ++step) x = x.abs();
}

TEST(Compose, ModelsThatShareWeightsBuildTheirPlansAtOnce) {
  const Model a = fix(layers(), {.inputs = {{"shift", pair(0, 1)}}});
  const Model b = fix(layers(), {.inputs = {{"shift", pair(0, 1)}}});
  std::vector<std::jthread> threads;
  for (const bool is_reversed : {false, true, false, true}) {
    threads.emplace_back([&, is_reversed] {
      for (int round = 0; round < 25; ++round) {
        const Model both = is_reversed ? compose(b, a) : compose(a, b);
        EXPECT_THAT(run(both, {{"x", pair(1, 1)}}), ElementsAre(7, 5));
        EXPECT_THAT(run(a, {{"x", pair(1, 1)}}), ElementsAre(4, 1));
        a.release_memory();
      }
    });
  }
}

}  // namespace
}  // namespace infer::test
