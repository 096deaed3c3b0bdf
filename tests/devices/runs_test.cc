// Whole runs: placement, stages, state and threads.

#include <thread>

#include "devices/fixture.h"
#include "support/onnx_text.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Each step's operator, with a star if the host runs it.
std::vector<std::string> placed_steps(const Model& model, const NamedTensors& inputs) {
  std::vector<std::string> steps;
  for (const StepReport& step : inspect(model, inputs).steps) {
    steps.push_back(step.op + (step.is_on_host ? "*" : ""));
  }
  return steps;
}

void expect_as_on_the_cpu(const Model& model, const std::string& text, const NamedTensors& inputs) {
  const NamedTensors actual = Context(model).run(inputs);
  for (const auto& [name, expected] : Context(model_from_text(text)).run(inputs)) {
    EXPECT_TRUE(is_close(actual[name], expected)) << name;
  }
}

TEST_P(OnEachDevice, LeavesWhatItDeclinesToTheHostWithTheFewestTransfers) {
  const std::string text = R"(g (float[N, 6, 6] x) => (float[N, 6, 2] y) <int64[1] k = {2}> {
    e = Exp(x)
    best, places = TopK <axis = 1> (e, k)
    turned = Transpose <perm = [0, 2, 1]> (best)
    again, more_places = TopK <axis = 2> (turned, k)
    y = Neg(again)
  })";
  const Model model = model_from_text(text, {.device = GetParam()});
  const NamedTensors inputs{{"x", random_floats({3, 6, 6})}};
  expect_as_on_the_cpu(model, text, inputs);
  if (is_cpu()) return;
  EXPECT_THAT(placed_steps(model, inputs),
              ElementsAre("Exp", "ToHost*", "TopK*", "Transpose*", "TopK*", "ToDevice", "Neg"));
}

TEST_P(OnEachDevice, NeedsNoTransferBetweenTheHostsStepsAndTheCaller) {
  const std::string text =
      R"(g (float[N, 6] x) => (float[N, 2] y, float[N, 6] z) <int64[1] k = {2}> {
    y, places = TopK(x, k)
    z = Exp(x)
  })";
  const Model model = model_from_text(text, {.device = GetParam()});
  const NamedTensors inputs{{"x", random_floats({3, 6})}};
  expect_as_on_the_cpu(model, text, inputs);
  EXPECT_THAT(placed_steps(model, inputs),
              testing::UnorderedElementsAre("Exp", is_cpu() ? "TopK" : "TopK*"));
}

TEST_P(OnEachDevice, DoesShapeArithmeticOnTheHost) {
  const std::string text = R"(g (float[N] x, int64[1] n) => (float[M] y) {
    more = Add(n, n)
    e = Exp(x)
    y = Tile(e, more)
  })";
  const Model model = model_from_text(text, {.device = GetParam()});
  const NamedTensors inputs{{"x", random_floats({3})}, {"n", row<int64_t>({2})}};
  expect_as_on_the_cpu(model, text, inputs);
  EXPECT_THAT(placed_steps(model, inputs), testing::Contains(is_cpu() ? "Add" : "Add*"));
  EXPECT_THAT(placed_steps(model, inputs), testing::Each(testing::Not(testing::StartsWith("To"))));
}

TEST_P(OnEachDevice, RunsSizesThatDependOnDataStringsAndLoops) {
  const std::string text =
      R"(g (float[N] x, int64 turns) => (int64[1, M] where, float[N] y, float[N] z)
      <float half = {0.5}, bool yes = {1}> {
    e = Exp(x)
    large = Greater(x, half)
    where = NonZero(large)
    words = Cast <to = 8> (e)
    y = Cast <to = 1> (words)
    z = Loop(turns, yes, e) <body = b (int64 i, bool go, float[N] v) => (bool on, float[N] w) {
      on = Identity(go)
      w = Neg(v)
    }>
  })";
  const Model model = model_from_text(text, {.device = GetParam()});
  for (const int64_t size : {40, 0, 7}) {
    expect_as_on_the_cpu(model, text, {{"x", random_floats({size})}, {"turns", integer(3)}});
  }
}

TEST_P(OnEachDevice, KeepsStateThatGrowsOrIsReplaced) {
  const std::string text = R"(g (float[2, 1, 3] x, float[2, T, 3] past, float[2, 1, 3] sum)
      => (float[2, 1, 3] y, float[2, U, 3] present, float[2, 1, 3] next) <int64[1] time = {1}> {
    e = Exp(x)
    present = Concat <axis = 1> (past, e)
    next = Add(sum, x)
    mean = ReduceMean(present, time)
    y = Add(mean, next)
  })";
  Context device(model_from_text(text, {.device = GetParam()}));
  Context cpu(model_from_text(text));
  for (Context* context : {&device, &cpu}) {
    context->keep_state({{"present", "past"}, {"next", "sum"}});
  }
  for (unsigned step = 0; step < 140; ++step) {
    const NamedTensors inputs{{"x", random_floats({2, 1, 3}, step)}};
    ASSERT_TRUE(is_close(device.run(inputs)["y"], cpu.run(inputs)["y"])) << step;
  }
  EXPECT_TRUE(is_close(device.fork().state()["past"], cpu.state()["past"]));
}

TEST_P(OnEachDevice, BlamesOnlyTheThreadThatHasABadIndex) {
  const Model model = model_from_text(
      "g (float[N, 3] x, int64[M] i) => (float[M, 3] y) { [lookup] y = Gather(x, i) }",
      {.device = GetParam()});
  const Tensor x = random_floats({5, 3});
  std::vector<std::jthread> threads;
  for (int64_t index = 3; index < 7; ++index) {
    threads.emplace_back([&, index] {
      Context context(model);
      for (int run = 0; run < 50; ++run) {
        const auto look_up = [&] {
          return context.run({{"x", x}, {"i", row<int64_t>({0, index})}});
        };
        if (index < 5) {
          EXPECT_TRUE(is_close(look_up()["y"].slice(0, 1, 1), x.slice(0, index, 1)));
        } else {
          EXPECT_THAT(error_of(look_up), HasSubstr(cat("Gather \"lookup\": the index ", index)));
        }
      }
    });
  }
}

// A library that turns a request down costs only speed, so nothing else would show it.
TEST_P(OnEachDevice, UsesItsLibraries) {
  const auto kernel_of = [](const std::string& text, const Tensor& x) {
    return inspect(model_from_text(text, {.device = GetParam()}), {{"x", x}}).steps.at(0).kernel;
  };
  const std::string product = "g (float[64, 64] x) => (float[64, 64] y) { y = MatMul(x, x) }";
  if (GetParam().starts_with("opencl")) {
    EXPECT_EQ(kernel_of(product, random_floats({64, 64})), "CLBlast");
    return;
  }
  if (!GetParam().starts_with("cuda")) GTEST_SKIP() << "it has none";
  EXPECT_EQ(kernel_of(product, random_floats({64, 64})), "cuBLASLt");
  const std::string convolution = R"(g (float[32, 3, 3, 32] x) => (float[32, 32, 3, 3] y) {
    first = Transpose <perm = [0, 3, 1, 2]> (x)
    y = Conv <pads = [1, 1, 1, 1]> (first, first) })";
  EXPECT_EQ(kernel_of(convolution, random_floats({32, 3, 3, 32})), "cuDNN");
  const std::string attention = R"(<ir_version: 11, opset_import: ["": 23]>
    g (float16[1, 4, 64, 64] x) => (float16[1, 4, 64, 64] y) { y = Attention(x, x, x) })";
  EXPECT_EQ(kernel_of(attention, random_floats({1, 4, 64, 64}).cast(DType::F16)), "cuDNN");
}

TEST_P(OnEachDevice, AgreesWithTheReferenceWhenCompared) {
  const Model model =
      model_from_text("g (float[N] x) => (float[N] y) { y = Exp(x) }", {.device = GetParam()});
  const CompareReport report = compare(model, {{"x", random_floats({9})}});
  ASSERT_EQ(report.outputs.size(), 1);
  EXPECT_TRUE(report.outputs[0].matches());
}

}  // namespace
}  // namespace infer::test
