#include <gmock/gmock.h>

#include <atomic>
#include <cfenv>
#include <thread>

#include "infer/infer.h"
#include "support/expect.h"
#include "support/onnx_builder.h"
#include "support/tensors.h"

namespace infer::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;
using Kind = Error::Kind;

Tensor floats(const Floats& values) { return Tensor::copy(values, {std::ssize(values)}); }

Model load(const OnnxBuilder& m, const ModelOptions& options = {}) {
  return Model::from_bytes(m.bytes(), options);
}

/// "sum" and "product" of the vectors "a" and "b". The latter has a default.
OnnxBuilder sum_and_product() {
  OnnxBuilder m;
  m.input("a", DType::F32, {"n"});
  m.input("b", DType::F32, {"m"});
  m.weight("b", floats({10}));
  m.node_into({"sum"}, "Add", {"a", "b"});
  m.node_into({"product"}, "Mul", {"a", "b"});
  m.output("sum");
  m.output("product");
  return m;
}

/// Multiplies "x", of `width` columns, by one matrix many times.
OnnxBuilder tower(int layers, int64_t width) {
  OnnxBuilder m;
  std::string x = m.input("x", DType::F32, {"rows", width});
  const std::string matrix = m.weight(random_floats({width, width}));
  for (int layer = 0; layer < layers; ++layer) x = m.node("Tanh", {m.node("MatMul", {x, matrix})});
  m.output(x);
  return m;
}

class ContextTest : public testing::Test {
 protected:
  std::string error_running(const NamedTensors& inputs, const RunOptions& options = {}) {
    std::string message = error_of([&] { context.run(inputs, options); });
    EXPECT_THAT(elements<float>(context.run({{"a", a}})["sum"]), ElementsAre(11, 12, 13))
        << "after: " << message;
    return message;
  }

  Context context{load(sum_and_product())};
  const Tensor a = floats({1, 2, 3});
};

TEST_F(ContextTest, UsesADefaultUnlessItIsOverridden) {
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(elements<float>(context.run({{"a", a}})["product"]), ElementsAre(10, 20, 30));
    EXPECT_THAT(elements<float>(context.run({{"b", a}, {"a", a}})["product"]),
                ElementsAre(1, 4, 9));
  }
}

TEST_F(ContextTest, ReturnsTheOutputsAskedForInThatOrder) {
  EXPECT_THAT(context.run({{"a", a}}, {.outputs = {"product"}}), ElementsAre(Key("product")));
  const NamedTensors both = context.run({{"a", a}}, {.outputs = {"product", "sum"}});
  EXPECT_THAT(both, ElementsAre(Key("product"), Key("sum")));
  EXPECT_THAT(elements<float>(both.at(1)), ElementsAre(11, 12, 13));
}

TEST_F(ContextTest, WritesIntoTheCallersMemory) {
  Floats memory(5, -1);
  const Tensor middle = Tensor::borrow(&memory[1], DType::F32, {3});
  const NamedTensors outputs = context.run({{"a", a}}, {.into = {{"product", middle}}});
  EXPECT_THAT(memory, ElementsAre(-1, 10, 20, 30, -1));
  EXPECT_EQ(outputs["product"].data(), &memory[1]);
  EXPECT_THAT(elements<float>(outputs["sum"]), ElementsAre(11, 12, 13));
}

TEST_F(ContextTest, RefusesMemoryThatDoesNotFitAnOutput) {
  const auto error_into = [&](NamedTensors into) {
    return error_running({{"a", a}}, {.into = std::move(into)});
  };
  const Tensor room = Tensor::zeros(DType::F32, {6});
  const auto needs_another = HasSubstr("\"sum\" needs a contiguous tensor of float32 3");
  EXPECT_THAT(error_into({{"sum", room}}), needs_another);
  EXPECT_THAT(error_into({{"sum", room.view({3}, {2})}}), needs_another);
  EXPECT_THAT(error_into({{"sum", Tensor::zeros(DType::I32, {3})}}), needs_another);
  EXPECT_THAT(error_into({{"total", room}}), HasSubstr("not one of this run's outputs"));
  EXPECT_THAT(error_into({{"sum", a}}), HasSubstr("overlaps"));
  EXPECT_THAT(error_into({{"sum", room.slice(0, 0, 3)}, {"product", room.slice(0, 2, 3)}}),
              HasSubstr("overlaps"));
}

TEST_F(ContextTest, ReadsStridedInputs) {
  const Floats memory{1, 2, 3, 4, 5};
  const NamedTensors inputs{{"a", Tensor::borrow(&memory[4], DType::F32, {3}, {-2})},
                            {"b", Tensor::borrow(&memory[1], DType::F32, {3}, {0})}};
  EXPECT_THAT(elements<float>(context.run(inputs)["product"]), ElementsAre(10, 6, 2));
}

TEST_F(ContextTest, ReleasesABorrowedInputHoweverTheRunEnds) {
  int releases = 0;
  const auto lent = [&] {
    return Tensor::borrow(a.data(), DType::F32, {3}, {}, [&] { ++releases; });
  };
  const NamedTensors outputs = context.run({{"a", lent()}});
  EXPECT_EQ(releases, 1);
  EXPECT_THROW(context.run({{"a", lent()}, {"b", floats({1, 2})}}), Error);
  EXPECT_EQ(releases, 2);
  EXPECT_THROW(context.run({{"a", lent()}, {"c", a}}), Error);
  EXPECT_EQ(releases, 3);
}

TEST_F(ContextTest, NamesWhatIsWrongWithACallAndKeepsWorking) {
  EXPECT_EQ(error_running({}), "input \"a\" (float32, n) is missing");
  EXPECT_EQ(error_running({{"A", a}}), R"(the model has no input "A"; its inputs are: "a", "b")");
  EXPECT_EQ(error_running({{"a", a}, {"a", a}}), "input \"a\" is given twice");
  EXPECT_EQ(error_running({{"a", a.cast(DType::F64)}}),
            "input \"a\" is float64, but the model needs float32");
  EXPECT_EQ(error_running({{"a", a.reshaped({3, 1})}}),
            "input \"a\" has shape 3x1, but the model declares n");
  EXPECT_THAT(error_running({{"a", a}, {"b", floats({1, 2})}}),
              AllOf(HasSubstr("Add \"Add_0\""), HasSubstr("(with the inputs \"a\" 3, \"b\" 2)")));
  EXPECT_THAT(error_running({{"a", a}}, {.outputs = {"total"}}), HasSubstr("no output \"total\""));
}

TEST_F(ContextTest, GivesOutputsThatOutliveLaterRunsAndTheModel) {
  const Tensor large = Tensor::zeros(DType::F32, {100'000});
  const Tensor kept = context.run({{"a", large}})["sum"];
  context.run({{"a", large}, {"b", floats({5})}});
  context = Context(load(tower(1, 2)));
  EXPECT_THAT(elements<float>(kept), testing::Each(10));
}

TEST(Context, GuessesAtTheCommonestMistakesInAShape) {
  OnnxBuilder m;
  m.output(m.input("image", DType::F32, {"batch", 3, 8, 8}));
  const auto error_for = [&](const Shape& shape) {
    return error_of([&] { Context(load(m)).run({{"image", random_floats(shape)}}); });
  };
  EXPECT_THAT(error_for({1, 8, 8, 3}), HasSubstr("channels-last?"));
  EXPECT_THAT(error_for({3, 8, 8}), HasSubstr("lack the batch axis?"));
}

TEST(Context, ComputesOnlyWhatTheOutputsAskedForNeed) {
  OnnxBuilder m = sum_and_product();
  m.output(m.node("Gather", {"a", m.input("index", DType::I64, {2})}));
  Context context(load(m));
  const NamedTensors inputs{{"a", floats({1})}, {"index", Tensor::copy(Ints{0, 9}, {2})}};
  EXPECT_THAT(error_of([&] { context.run(inputs); }), HasSubstr("\"Gather_2\": the index 9"));
  EXPECT_THAT(elements<float>(context.run(inputs, {.outputs = {"sum"}}).at(0)), ElementsAre(11));
}

TEST(Context, TakesEitherBranchOfAnIfWhoseBranchesDifferInRank) {
  OnnxBuilder m;
  m.input("x", DType::F32, {"n"});
  const std::string total = m.node("ReduceSum", {"x"}, {{"keepdims", 0}});
  OnnxGraph positive;
  positive.output(positive.node("Neg", {total}));
  OnnxGraph otherwise;
  otherwise.output(otherwise.node("Abs", {"x"}));
  m.output(m.node("If", {m.node("Greater", {total, m.weight(Tensor::scalar(0.0F))})},
                  {{"then_branch", positive}, {"else_branch", otherwise}}));
  const Model model = load(m);
  Context context(model);
  for (const int64_t size : {5000, 3, 6000}) {
    const Tensor ones = floats(Floats(size, 1));
    EXPECT_TRUE(is_close(context.run({{"x", floats(Floats(size, -1))}}).at(0), ones));
    EXPECT_TRUE(is_close(context.run({{"x", ones}}).at(0), Tensor::scalar(-float(size))));
  }
  EXPECT_EQ(model.statistics().plans_built, 2);
}

TEST(Context, ServesManyThreadsFromOneModel) {
  const OnnxBuilder m = tower(3, 48);
  const auto input = [](int rows) { return NamedTensors{{"x", random_floats({rows, 48})}}; };
  Tensors expected;
  Context alone(load(m, {.threads = 1}));
  for (int rows = 0; rows < 40; ++rows) expected.push_back(alone.run(input(rows * rows)).at(0));

  const Model model = load(m, {.threads = 3});
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 6; ++caller) {
    callers.emplace_back([&, caller] {
      Context context(model);
      for (int round = 0; round < 80; ++round) {
        const int rows = round * (1 + 2 * caller) % 40;
        EXPECT_TRUE(have_same_bits(context.run(input(rows * rows)).at(0), expected[rows]));
      }
    });
  }
  callers.clear();
  EXPECT_EQ(model.statistics().plans_built, 3);  // For no rows, one row, and more.
}

TEST(Context, GivesTheSameBitsInAnyFloatModeOfTheCaller) {
  OnnxBuilder m;
  const std::string x = m.input("x", DType::F64, {100});
  m.output(m.node("Sqrt", {m.node("Div", {x, m.weight(Tensor::scalar(3.0))})}), DType::F64);
  const NamedTensors inputs{{"x", random_floats({100}).cast(DType::F64)}};
  const Tensor expected = Context(load(m)).run(inputs).at(0);
  Context context(load(m));
  std::fesetround(FE_UPWARD);
  const Tensor actual = context.run(inputs).at(0);
  const int mode_after = std::fegetround();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(mode_after, FE_UPWARD);
  EXPECT_TRUE(have_same_bits(actual, expected));
}

TEST(Cancellation, EndsARunAtItsTimeoutAndLeavesTheContextUsable) {
  const OnnxBuilder m = tower(500, 256);
  const NamedTensors small{{"x", random_floats({2, 256})}};
  Context context(load(m));
  // First while the plan is being built, and then while it runs.
  for (const auto timeout : {0ms, 20ms}) {
    const auto run = [&] {
      context.run({{"x", random_floats({20'000, 256})}}, {.timeout = timeout});
    };
    EXPECT_EQ(kind_of_error(run), Kind::Cancelled);
    EXPECT_TRUE(have_same_bits(context.run(small, {.timeout = 1e30s}).at(0),
                               Context(load(m)).run(small).at(0)));
  }
}

TEST(Cancellation, ComesFromAnyThreadAndAffectsOnlyTheRunInProgress) {
  Context context(load(tower(500, 256), {.threads = 2}));
  {
    const std::jthread canceller([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(10ms)) context.cancel();
    });
    EXPECT_EQ(error_of([&] { context.run({{"x", random_floats({20'000, 256})}}); }),
              "the run was cancelled");
  }
  context.cancel();
  EXPECT_THAT(context.run({{"x", random_floats({2, 256})}}).at(0).shape(), ElementsAre(2, 256));
}

constexpr std::size_t kMegabyte = 1 << 20;

TEST(MemoryLimit, CoversWeightsAndRunsAndIsNotUsedUpByAFailure) {
  const OnnxBuilder m = tower(3, 512);
  EXPECT_EQ(kind_of_error([&] { load(m, {.memory_limit = kMegabyte / 2}); }), Kind::OutOfMemory);
  const Model model = load(m, {.memory_limit = 4 * kMegabyte});
  Context context(model);
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(kind_of_error([&] { context.run({{"x", random_floats({700, 512})}}); }),
              Kind::OutOfMemory);
    EXPECT_THAT(context.run({{"x", random_floats({300, 512})}}).at(0).shape(),
                ElementsAre(300, 512));
  }
}

TEST(MemoryLimit, CountsAPackedWeightOnce) {
  const Model model = load(tower(3, 512));
  Context(model).run({{"x", random_floats({2, 512})}});
  Context(model).run({{"x", random_floats({1, 512})}});
  EXPECT_EQ(model.statistics().bytes_in_use / (kMegabyte / 8), 8);
}

TEST(MemoryLimit, IsNotUsedUpByWhatIsKeptForOtherShapes) {
  OnnxBuilder m;
  const std::string size = m.node("Size", {m.input("x", DType::I64, {"n"})});
  const std::string one = m.weight(Tensor::scalar(int64_t{1}));
  m.output(m.node("Range", {m.weight(Tensor::scalar(int64_t{0})), size, one}), DType::I64);
  Context context(load(m, {.memory_limit = 8 * kMegabyte}));
  for (int64_t length = 100'000; length < 100'020; ++length) {
    EXPECT_EQ(context.run({{"x", Tensor::zeros(DType::I64, {length})}}).at(0).size(), length);
  }
}

TEST(MemoryLimit, StopsAHugeResultBeforeAnyWorkOnIt) {
  OnnxBuilder m;
  m.input("x", DType::F32, {1, 1, 2, 2});
  m.output(m.node("Resize", {"x", "", "", m.input("sizes", DType::I64, {4})}));
  Context context(load(m, {.memory_limit = 64 * kMegabyte}));
  for (const int64_t length : {int64_t{1} << 40, int64_t{1} << 23}) {
    const NamedTensors inputs{{"x", random_floats({1, 1, 2, 2})},
                              {"sizes", Tensor::copy(Ints{1, 1, 1, length}, {4})}};
    EXPECT_EQ(kind_of_error([&] { context.run(inputs); }), Kind::OutOfMemory);
  }
}

}  // namespace
}  // namespace infer::test
