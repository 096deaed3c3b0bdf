#include "support/onnx_text.h"

namespace infer::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Rows = std::vector<std::vector<float>>;

constexpr auto kRunningSums = R"(
  g (int64 n, float[?] x, float[?] step) => (float[] last, float[] all) <float[1] one = {1}> {
    last, all = Loop(n, "", x) <body = b (int64 i, bool go, float[] sum) => (bool go, float[] next, float[2] out) {
      stepped = Add(sum, step)
      next = Add(stepped, one)
      out = Identity(next)
    }>
  })";

TEST(Loop, CarriesCapturesAndStacks) {
  Context context(model_from_text(kRunningSums));
  const auto outputs = context.run({{"n", integer(3)}, {"x", row({0, 10})}, {"step", row({1, 2})}});
  EXPECT_THAT(elements<float>(outputs["last"]), ElementsAre(6, 19));
  EXPECT_THAT(outputs["all"].shape(), ElementsAre(3, 2));
  EXPECT_THAT(elements<float>(outputs["all"]), ElementsAre(2, 13, 4, 16, 6, 19));
}

TEST(Loop, WithNoTurnKeepsItsInputsAndStacksTheDeclaredShape) {
  Context context(model_from_text(kRunningSums));
  for (const int trips : {0, -5}) {
    const auto outputs =
        context.run({{"n", integer(trips)}, {"x", row({0, 10})}, {"step", row({1, 2})}});
    EXPECT_THAT(elements<float>(outputs["last"]), ElementsAre(0, 10));
    EXPECT_THAT(outputs["all"].shape(), ElementsAre(0, 2));
  }
}

TEST(Loop, ReusesItsPlansForOtherLengths) {
  const Model model = model_from_text(kRunningSums);
  Context context(model);
  context.run({{"n", integer(3)}, {"x", row({0, 10})}, {"step", row({1, 2})}});
  const auto plans = model.statistics().plans_built;
  const auto outputs =
      Context(model).run({{"n", integer(100)}, {"x", row({0, 0, 0})}, {"step", row({0, 1, 2})}});
  EXPECT_THAT(elements<float>(outputs["last"]), ElementsAre(100, 200, 300));
  EXPECT_EQ(model.statistics().plans_built, plans);
}

constexpr auto kLooksUp = R"(
  g (int64 n, bool start, float[?] x, float[?] table, int64[?] at) => (float[] last) {
    last = Loop(n, start, x) <body = b (int64 i, bool go, float[] sum) => (bool go, float[] next) {
      found = Gather(table, at)
      step = Neg(found)
      size = Shape(step)
      shaped = Reshape(sum, size)
      next = Add(shaped, step)
    }>
  })";

NamedTensors lookups(std::int64_t turns, bool starts, std::int64_t index) {
  return {{"n", integer(turns)},
          {"start", Tensor::scalar(starts)},
          {"x", row({0, 10})},
          {"table", row({1, 2, 3})},
          {"at", row<std::int64_t>({0, index})}};
}

TEST(Loop, DoesOnceWhatNoTurnChanges) {
  EXPECT_THAT(elements<float>(run_text(kLooksUp, lookups(4, true, 2))), ElementsAre(-4, -2));
  std::vector<std::string> steps;
  for (const StepReport& step : inspect(model_from_text(kLooksUp), lookups(4, true, 2)).steps) {
    steps.push_back(step.op);
  }
  EXPECT_THAT(steps, testing::IsSupersetOf({"Gather", "Neg", "Loop"}));
}

TEST(Loop, WithNoTurnDoesNoneOfItsBodysWork) {
  Context context(model_from_text(kLooksUp));
  context.run(lookups(4, true, 2));
  for (const NamedTensors& inputs : {lookups(0, true, 99), lookups(4, false, 99)}) {
    EXPECT_THAT(elements<float>(context.run(inputs)["last"]), ElementsAre(0, 10));
  }
  EXPECT_THAT(error_of([&] { context.run(lookups(1, true, 99)); }), HasSubstr("out of range"));
}

TEST(Loop, CarriesValuesThatGrowUntilItsConditionFails) {
  const Tensor squares = run_text(R"(
    g (int64 limit) => (int64[] all) <int64[0] empty = {}, int64[1] zero = {0}> {
      all = Loop("", "", empty) <body = b (int64 i, bool go, int64[] seen) => (bool more, int64[] next) {
        square = Mul(i, i)
        one = Unsqueeze(square, zero)
        next = Concat<axis = 0>(seen, one)
        more = Less(square, limit)
      }>
    })",
                                  {{"limit", integer(20)}});
  EXPECT_THAT(elements<std::int64_t>(squares), ElementsAre(0, 1, 4, 9, 16, 25));
}

TEST(Loop, NestsAndTakesAnotherBranchOnEachTurn) {
  // For each i, adds i if it is odd, and otherwise counts to i in tens.
  const Tensor total = run_text(R"(
    g (int64 n) => (int64 total) <int64 zero = {0}, int64 two = {2}, int64 ten = {10}> {
      total = Loop(n, "", zero) <body = outer (int64 i, bool go, int64 sum) => (bool go, int64 next) {
        rest = Mod(i, two)
        odd = Cast<to = 9>(rest)
        next = If(odd) <then_branch = t () => (int64 a) { a = Add(sum, i) },
                        else_branch = e () => (int64 b) {
          b = Loop(i, "", sum) <body = inner (int64 j, bool on, int64 s) => (bool on, int64 t) { t = Add(s, ten) }>
        }>
      }>
    })",
                                {{"n", integer(6)}});
  EXPECT_THAT(elements<std::int64_t>(total), ElementsAre(1 + 3 + 5 + 20 + 40));
}

TEST(Loop, FillsASequence) {
  const auto outputs = Context(model_from_text(R"(
    g (int64 n, float[?] x) => (seq(float[]) all, float[] joined) <int64[1] zero = {0}> {
      empty = SequenceEmpty()
      all = Loop(n, "", empty) <body = b (int64 i, bool go, seq(float[]) so_far) => (bool go, seq(float[]) next) {
        end = Unsqueeze(i, zero)
        head = Slice(x, zero, end)
        next = SequenceInsert(so_far, head)
      }>
      joined = ConcatFromSequence<axis = 0>(all)
    })"))
                           .run({{"n", integer(4)}, {"x", row({1, 2, 3})}});
  EXPECT_EQ(float_items(outputs["all"]), (Rows{{}, {1}, {1, 2}, {1, 2, 3}}));
  EXPECT_THAT(elements<float>(outputs["joined"]), ElementsAre(1, 1, 2, 1, 2, 3));
}

TEST(Loop, ExtendsOneSequenceAndReadsAnotherAsItGrows) {
  Context context(model_from_text(R"(
    g (int64 n, seq(float[]) start) => (seq(float[]) twice, seq(float[]) doubling) <int64 last = {-1}> {
      twice, doubling = Loop(n, "", start, start) <body = f (int64 i, bool go, a, b) => (bool go, a2, b1) {
        x = SequenceAt(b, last)
        y = Add(x, x)
        b1 = SequenceInsert(b, y)
        a1 = SequenceInsert(a, x)
        a2 = SequenceInsert(a1, x)
      }>
    })"));
  const Tensor start = Tensor::sequence({row({1})});
  const auto outputs = context.run({{"n", integer(2)}, {"start", start}});
  EXPECT_EQ(float_items(outputs["twice"]), (Rows{{1}, {1}, {1}, {2}, {2}}));
  EXPECT_EQ(float_items(outputs["doubling"]), (Rows{{1}, {2}, {4}}));
  EXPECT_EQ(float_items(context.run({{"n", integer(0)}, {"start", start}})["twice"]), (Rows{{1}}));
}

TEST(Loop, StopsAtATimeoutAndAtTheMemoryLimit) {
  constexpr auto kEndless = R"(
    g (float[?] x) => (float[] all) {
      all = Loop("", "") <body = b (int64 i, bool go) => (bool go, float[] y) { y = Neg(x) }>
    })";
  const RunOptions options{.timeout = std::chrono::milliseconds(20)};
  EXPECT_THAT(error_of([&] { Context(model_from_text(kEndless)).run({{"x", row({1})}}, options); }),
              HasSubstr("timeout"));
  Context limited(model_from_text(kEndless, {.memory_limit = 1 << 20}));
  EXPECT_THAT(error_of([&] { limited.run({{"x", Tensor::zeros(DType::F32, {1000})}}); }),
              HasSubstr("out of memory"));
}

TEST(Loop, NamesTheTurnOfAFailure) {
  EXPECT_THAT(error_of_text(R"(
    g (int64 n, float[?] x) => (float[] all) {
      all = Loop(n, "") <body = b (int64 i, bool go) => (bool go, float y) { y = Gather(x, i) }>
    })",
                            {{"n", integer(3)}, {"x", row({1, 2})}}),
              AllOf(HasSubstr("Loop \"all\": turn 2"), HasSubstr("out of range")));
  EXPECT_THAT(error_of_text(R"(
    g (int64 n, float[?] x) => (float[] last, float[] all) {
      last, all = Loop(n, "", x) <body = b (int64 i, bool go, float[] v) => (bool go, float[] w, float[] v) { w = Concat<axis = 0>(v, v) }>
    })",
                            {{"n", integer(3)}, {"x", row({1, 2})}}),
              HasSubstr("cannot be stacked"));
}

TEST(Loop, RefusesABodyThatDoesNotFit) {
  const auto error_with = [](const std::string& body) {
    return error_of_text(
        "g (int64 n) => (int64 y) { y = Loop(n, \"\", n) <body = b " + body + "> }",
        {{"n", integer(2)}});
  };
  EXPECT_THAT(error_with("(int64 i, bool go, int64 v) => (bool go) {}"),
              HasSubstr("1 outputs, but 2"));
  EXPECT_THAT(error_with("(int64 i, bool go) => (bool go, int64 i) {}"),
              HasSubstr("takes 2 inputs"));
  EXPECT_THAT(error_with("(int64 i, bool go, int64 v) => (int64 i, int64 v) {}"),
              HasSubstr("must be one bool"));
}

TEST(Scan, FollowsAxesAndDirections) {
  Context context(model_from_text(R"(
    g (float[2] start, float[2, ?] x) => (float[2] last, float[] sums, float[] backwards) {
      last, sums, backwards = Scan<num_scan_inputs = 1, scan_input_axes = [-1], scan_input_directions = [1],
          scan_output_axes = [1, 0], scan_output_directions = [0, 1],
          body = b (float[2] sum, float[2] column) => (float[2] next, float[2] a, float[2] c) {
        next = Add(sum, column)
        a = Identity(next)
        c = Identity(next)
      }>(start, x)
    })"));
  const auto outputs =
      context.run({{"start", row({0, 0})}, {"x", row({1, 2, 3, 10, 20, 30}).reshaped({2, 3})}});
  EXPECT_THAT(elements<float>(outputs["last"]), ElementsAre(6, 60));
  EXPECT_THAT(elements<float>(outputs["sums"]), ElementsAre(3, 5, 6, 30, 50, 60));
  EXPECT_THAT(elements<float>(outputs["backwards"]), ElementsAre(6, 60, 5, 50, 3, 30));

  const auto empty =
      context.run({{"start", row({7, 8})}, {"x", Tensor::zeros(DType::F32, {2, 0})}});
  EXPECT_THAT(elements<float>(empty["last"]), ElementsAre(7, 8));
  EXPECT_THAT(empty["sums"].shape(), ElementsAre(2, 0));
}

TEST(Scan, InOpset8GivesEachBatchEntryItsOwnLength) {
  const auto outputs = Context(model_from_text(R"(
    <ir_version: 4, opset_import: ["": 8]>
    g (int64[3] lengths, float[3] start, float[3, 3] x) => (float[] last, float[] sums) {
      last, sums = Scan<num_scan_inputs = 1, body = b (float sum, float v) => (float next, float out) {
        next = Add(sum, v)
        out = Identity(next)
      }>(lengths, start, x)
    })"))
                           .run({{"lengths", row<std::int64_t>({3, 1, 0})},
                                 {"start", row({0, 100, 200})},
                                 {"x", row({1, 2, 3, 4, 5, 6, 7, 8, 9}).reshaped({3, 3})}});
  EXPECT_THAT(elements<float>(outputs["last"]), ElementsAre(6, 104, 200));
  EXPECT_THAT(elements<float>(outputs["sums"]), ElementsAre(1, 3, 6, 104, 0, 0, 0, 0, 0));
}

TEST(Scan, RefusesInputsOfDifferentLengths) {
  EXPECT_THAT(error_of_text(R"(
    g (float[?] a, float[?] b) => (float[] c) {
      c = Scan<num_scan_inputs = 2, body = f (float x, float y) => (float z) { z = Add(x, y) }>(a, b)
    })",
                            {{"a", row({1, 2})}, {"b", row({1, 2, 3})}}),
              HasSubstr("the lengths 2 and 3 differ"));
}

TEST(SequenceMap, MapsItemsOfAnyShapeAndNumber) {
  Context context(model_from_text(R"(
    g (seq(float[]) xs, float k) => (seq(float[]) ys) {
      ys = SequenceMap<body = f (float[] x, float by) => (float[] y) { y = Mul(x, by) }>(xs, k)
    })"));
  const Tensor k = Tensor::scalar(2.0F);
  const Tensor xs = Tensor::sequence({row({1, 2}), Tensor::scalar(3.0F), row({})});
  EXPECT_EQ(float_items(context.run({{"xs", xs}, {"k", k}}).at(0)), (Rows{{2, 4}, {6}, {}}));
  EXPECT_EQ(float_items(context.run({{"xs", Tensor::sequence({})}, {"k", k}}).at(0)), Rows());
}

}  // namespace
}  // namespace infer::test
