#include <thread>

#include "api/model_impl.h"
#include "runtime/executor.h"
#include "support/onnx_text.h"
#include "support/tensors.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// One layer of a decoder, whose `attend` gives `y`, `present.key` and `present.value`.
Model decoder(const std::string& attend, const ModelOptions& options = {}) {
  return model_from_text(R"(
    <ir_version: 11, opset_import: ["": 23, "com.microsoft": 1]>
    g (float[batch, n, 32] x, int32[batch] lasts, int32 total, bool has_past,
       float[batch, 2, past, 16] "past_key_values.key", float[batch, 2, past, 16] "past_key_values.value")
       => (float[batch, n, 32] y, float[batch, 2, all, 16] "present.key",
           float[batch, 2, all, 16] "present.value") {
      by_heads = Constant<value = int64[4] {0, 0, 2, 16}>()
      k = Tanh(x)
      v = Neg(x)
      k4 = Reshape(k, by_heads)
      v4 = Reshape(v, by_heads)
      keys = Transpose<perm = [0, 2, 1, 3]>(k4)
      values = Transpose<perm = [0, 2, 1, 3]>(v4))" +
                             attend + "}",
                         options);
}

const std::string kReadCache = R"(
  columns = Transpose<perm = [0, 1, 3, 2]>("present.key")
  scores = MatMul(values, columns)
  weights = Softmax(scores)
  mixed = MatMul(weights, "present.value")
  back = Transpose<perm = [0, 2, 1, 3]>(mixed)
  shape = Shape(x)
  y = Reshape(back, shape))";
const std::string kConcat = R"(
  "present.key" = Concat<axis = 2>("past_key_values.key", keys)
  "present.value" = Concat<axis = -2>("past_key_values.value", values))" +
                            kReadCache;
const std::string kMerged = R"(
  "present.key", "present.value" = If(has_past) <
    then_branch = later () => (float a, float b) {
      a = Concat<axis = 2>("past_key_values.key", keys)
      b = Concat<axis = 2>("past_key_values.value", values) },
    else_branch = first () => (float c, float d) { c = Identity(keys) d = Identity(values) }>)" +
                            kReadCache;
const std::string kStandard = R"(
  y, "present.key", "present.value" = Attention<q_num_heads = 2, kv_num_heads = 2, is_causal = 1>(
    x, k, v, "", "past_key_values.key", "past_key_values.value"))";
const std::string kGrouped = R"(
  y, "present.key", "present.value" = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 2>(
    x, k, v, "past_key_values.key", "past_key_values.value", lasts, total))";

NamedTensors tokens(int64_t past, int64_t count, int64_t batch = 1) {
  const auto total = static_cast<std::int32_t>(past + count);
  return {{"x", random_floats({batch, count, 32}, total)},
          {"lasts", row(std::vector(batch, total - 1))},
          {"total", Tensor::scalar(total)},
          {"has_past", Tensor::scalar(past > 0)}};
}

Context stateful(const Model& model) {
  Context context(model);
  context.keep_state();
  return context;
}

Tensor step(Context& context, int64_t count = 1) {
  return context.run(tokens(context.state_length(), count))["y"];
}

bool have_same_state(const NamedTensors& a, const NamedTensors& b) {
  const auto tensor = &NamedTensors::Entry::second;
  return std::ranges::equal(a, b, have_same_bits, tensor, tensor);
}

class GrowingCache : public testing::TestWithParam<const std::string*> {};

TEST_P(GrowingCache, GivesTheSameBitsAsFeedingOutputsBack) {
  for (const auto [batch, optimize] : {std::pair(1, true), {3, true}, {3, false}}) {
    const Model model = decoder(*GetParam(), {.optimize = optimize});
    Context kept = stateful(model);
    Context by_hand(model);
    NamedTensors cache;
    for (const StateLink& link : model.usual_state()) {
      cache.set(link.input, Tensor::zeros(DType::F32, {batch, 2, 0, 16}));
    }
    for (int64_t past = 0; past < 200;) {
      const int64_t count = past % 50 == 0 ? 5 : 1;
      NamedTensors inputs = tokens(past, count, batch);
      const NamedTensors got = kept.run(inputs);
      for (const auto& [name, tensor] : cache) inputs.set(name, tensor);
      const NamedTensors expected = by_hand.run(inputs);
      for (const StateLink& link : model.usual_state()) {
        cache.set(link.input, expected[link.output]);
      }
      ASSERT_EQ(got.size(), 1);
      ASSERT_TRUE(have_same_bits(got["y"], expected["y"])) << past;
      ASSERT_EQ(kept.state_length(), past += count);
    }
    EXPECT_TRUE(have_same_state(kept.state(), cache));
  }
}

TEST_P(GrowingCache, CopiesNoOldEntryBuildsNoPlanAndNeedsLittleMoreMemory) {
  const Model model = decoder(*GetParam());
  Executor executor(*model.impl());
  executor.state() = State(model.impl()->source(), model.impl()->device(), model.usual_state());
  executor.run(tokens(0, 4), {}, {});
  executor.run(tokens(4, 1), {}, {});
  const ModelStatistics early = model.statistics();
  constexpr int64_t kTokenBytes = 2 * 32 * sizeof(float);
  int moves = 0;
  for (int64_t past = 5; past < 2000; ++past) {
    const size_t before = model.statistics().bytes_in_use;
    executor.run(tokens(past, 1), {}, {});
    moves += model.statistics().bytes_in_use > before + 8 * kTokenBytes;
  }
  EXPECT_THAT(moves, testing::AllOf(testing::Gt(0), testing::Lt(22)));
  int64_t copied = 0;
  for (const auto& binding : executor.bindings()) {
    for (const BoundStep& bound : binding->steps()) {
      if (bound.step->kernel->name() == "copy") copied += binding->sizes()(bound.step->bytes_read);
    }
  }
  EXPECT_LE(copied, 2 * kTokenBytes);
  EXPECT_EQ(model.statistics().plans_built, early.plans_built);
  EXPECT_EQ(model.statistics().cache_bytes, early.cache_bytes);
  EXPECT_LT(model.statistics().bytes_in_use, 2000 * kTokenBytes * 6 / 5);
}

INSTANTIATE_TEST_SUITE_P(Spellings, GrowingCache,
                         testing::Values(&kConcat, &kMerged, &kStandard, &kGrouped),
                         [](const auto& test) { return std::to_string(test.index); });

TEST(State, IsAppendedToInFloat16Too) {
  const Model model = model_from_text(R"(
    g (float[1, n, 8] x, float16[1, t, 8] past) => (float[1, n, u] y, float16[1, u, 8] present) {
      narrow = Cast<to = 10>(x)
      keys = Tanh(narrow)
      present = Concat<axis = 1>(past, keys)
      columns = Transpose<perm = [0, 2, 1]>(present)
      scores = MatMul(narrow, columns)
      y = Cast<to = 1>(scores)
    })");
  Executor executor(*model.impl());
  executor.state() = State(model.impl()->source(), model.impl()->device(), model.usual_state());
  for (const int64_t count : {3, 1, 1}) {
    executor.run({{"x", random_floats({1, count, 8})}}, {}, {});
    EXPECT_TRUE(executor.bindings()[0]->plan().states[0].grown_length);
  }
}

TEST(State, IsCutBackForkedSetAndReset) {
  const Model model = decoder(kConcat);
  Context context = stateful(model);
  EXPECT_THAT(context.state(), IsEmpty());
  const Tensor first = step(context, 6);
  const NamedTensors saved = context.state();
  Context fork = context.fork();
  const Tensor next = step(context);
  step(context, 100);
  EXPECT_TRUE(have_same_bits(step(fork), next));
  EXPECT_EQ(context.state_length(), 107);

  context.truncate_state(6);
  EXPECT_TRUE(have_same_state(context.state(), saved));
  EXPECT_TRUE(have_same_bits(step(context), next));
  fork.set_state(saved);
  EXPECT_TRUE(have_same_bits(step(fork), next));
  fork.truncate_state(0);
  context.reset_state();
  EXPECT_TRUE(have_same_bits(step(fork, 6), first));
  EXPECT_TRUE(have_same_bits(step(context, 6), first));
}

TEST(State, ServesManyContextsOnManyThreads) {
  const Model model = decoder(kConcat);
  const auto generate = [&] {
    Context context = stateful(model);
    for (int token = 0; token < 100; ++token) step(context);
    return context.state();
  };
  std::array<NamedTensors, 4> results;
  {
    std::vector<std::jthread> threads;
    for (NamedTensors& result : results) threads.emplace_back([&] { result = generate(); });
  }
  for (const NamedTensors& result : results) EXPECT_TRUE(have_same_state(result, generate()));
}

/// A cache that grows and a sum that is replaced, both written before the Gather can fail.
constexpr auto kMixed = R"(
  g (float[batch, n] x, int64 index, float[batch, t] past, float[batch, 1] sum)
      => (float[batch] y, float[batch, u] present, float[batch, 1] sumN) {
    present = Concat<axis = 1>(past, x)
    largest = ReduceMax(x)
    sumN = Add(sum, largest)
    both = Add(present, sumN)
    y = Gather<axis = 1>(both, index)
  })";

NamedTensors mixed(const std::vector<float>& x, int64_t index) {
  return {{"x", Tensor::copy(x, {1, std::ssize(x)})}, {"index", integer(index)}};
}

TEST(State, IsLeftAsItWasByARunThatFails) {
  Context context = stateful(model_from_text(kMixed, {.memory_limit = 1 << 20}));
  EXPECT_THAT(context.state_links(),
              ElementsAre(StateLink{"present", "past", 1}, StateLink{"sumN", "sum"}));
  EXPECT_THAT(error_of([&] { context.run(mixed({9}, 5)); }), HasSubstr("index"));
  EXPECT_THAT(context.state(), IsEmpty());
  context.run(mixed({1, 2}, 0));
  const NamedTensors saved = context.state();

  const NamedTensors many = mixed(std::vector(500, 7.F), 900);
  EXPECT_EQ(kind_of_error([&] { context.run(many); }), Error::Kind::Invalid);
  EXPECT_EQ(kind_of_error([&] { context.run(mixed(std::vector(1 << 18, 7.F), 0)); }),
            Error::Kind::OutOfMemory);
  EXPECT_EQ(
      kind_of_error([&] { context.run(mixed({8, 8}, 0), {.timeout = std::chrono::seconds(0)}); }),
      Error::Kind::Cancelled);
  EXPECT_TRUE(have_same_state(context.state(), saved));
  EXPECT_THAT(elements<float>(context.run(mixed({3}, 2))["y"]), ElementsAre(3 + 2 + 3));
}

TEST(State, IsAlsoAnOutputIfItIsAskedFor) {
  Context context = stateful(model_from_text(kMixed));
  context.run(mixed({1, 2}, 0));
  const NamedTensors outputs = context.run(mixed({3}, 0), {.outputs = {"sumN", "present"}});
  context.truncate_state(0);
  context.run(mixed({4}, 0));
  EXPECT_THAT(elements<float>(outputs["present"]), ElementsAre(1, 2, 3));
  EXPECT_THAT(elements<float>(outputs["sumN"]), ElementsAre(5));
  EXPECT_THAT(elements<float>(context.state()["sum"]), ElementsAre(9));
}

TEST(State, MaySlideOrChangePlacesWithAnother) {
  Context context(model_from_text(R"(
    g (float[2, n] x, float[2, t] window, float[2, t] older) => (float[2, t] slid, float[2, t] same) {
      all = Concat<axis = 1>(window, x)
      start = Constant<value = int64[1] {-3}>()
      end = Constant<value = int64[1] {1000}>()
      axis = Constant<value = int64[1] {1}>()
      slid = Slice(all, start, end, axis)
      same = Identity(window)
    })"));
  context.keep_state({{"slid", "window"}, {"same", "older", -1}});
  for (const float x : {1, 2, 3, 4, 5}) context.run({{"x", Tensor::copy({x, -x}, {2, 1})}});
  EXPECT_THAT(elements<float>(context.state()["window"]), ElementsAre(3, 4, 5, -3, -4, -5));
  EXPECT_THAT(elements<float>(context.state()["older"]), ElementsAre(2, 3, 4, -2, -3, -4));
}

TEST(State, KeepsAnEncodersCacheForWhichLaterStepsReturnAStandIn) {
  Context context = stateful(model_from_text(R"(
    g (float[batch, frames] heard, bool later, float[batch, frames] "past.encoder")
        => (float y, float[batch, frames] "present.encoder") {
      y, "present.encoder" = If(later) <
        then_branch = t () => (float a, float b) {
          a = ReduceSum<keepdims = 0>("past.encoder")
          b = Constant<value = float[0, 1] {}>() },
        else_branch = e () => (float c, float d) { d = Neg(heard) c = ReduceSum<keepdims = 0>(d) }>
    })"));
  for (const bool later : {false, true, true}) {
    const Tensor heard = Tensor::copy({1.F, later ? 0.F : 2.F}, {1, 2});
    const auto outputs = context.run({{"heard", heard}, {"later", Tensor::scalar(later)}});
    EXPECT_THAT(elements<float>(outputs["y"]), ElementsAre(-3));
  }
  EXPECT_THAT(error_of([&] { context.truncate_state(0); }), HasSubstr("no state grows"));
}

TEST(State, NamesWhatIsWrong) {
  Context context(model_from_text(kMixed));
  const auto tying = [&](const std::vector<StateLink>& links) {
    return error_of([&] { context.keep_state(links); });
  };
  EXPECT_THAT(tying({{"gone", "past"}}), HasSubstr("no output \"gone\""));
  EXPECT_THAT(tying({{"present", "gone"}}), HasSubstr("no input \"gone\""));
  EXPECT_THAT(tying({{"present", "past"}, {"sumN", "past"}}), HasSubstr("tied to two"));
  EXPECT_THAT(tying({{"sumN", "sum", 1}}), HasSubstr("cannot grow along axis 1"));
  EXPECT_THAT(tying({{"present", "past", -3}}), HasSubstr("cannot grow along axis -3"));

  context.keep_state({{"y", "past"}, {"sumN", "sum"}});
  EXPECT_THAT(error_of([&] { context.run(mixed({1}, 0)); }),
              HasSubstr("output \"y\", as the next state: input \"past\" has shape 1,"));

  context.keep_state();
  NamedTensors inputs = mixed({1, 2}, 0);
  context.run(inputs);
  const NamedTensors saved = context.state();
  const Tensor wrong = Tensor::zeros(DType::F32, {1, 4});
  EXPECT_THAT(error_of([&] { context.set_state({{"past", wrong}, {"sum", wrong}}); }),
              HasSubstr("\"sum\" has shape 1x4"));
  EXPECT_THAT(error_of([&] { context.set_state({{"x", wrong}}); }),
              HasSubstr("not an input that is kept"));
  EXPECT_THAT(error_of([&] { context.truncate_state(3); }),
              HasSubstr("length 2 cannot be cut to 3"));
  EXPECT_THAT(error_of([&] { context.truncate_state(-1); }), HasSubstr("cannot be cut to -1"));
  EXPECT_THAT(error_of([&] { context.run(inputs, {.into = {{"present", wrong}}}); }),
              HasSubstr("not one of this run's outputs"));
  inputs.set("past", wrong);
  EXPECT_THAT(error_of([&] { context.run(inputs); }), HasSubstr("\"past\" is kept as state"));
  EXPECT_TRUE(have_same_state(context.state(), saved));
}

TEST(LastPosition, IsTheEndOfTheLastAxisButOne) {
  Context context(
      model_from_text("g (float[n, 2] x) => (float[n, 2] y, float z) { y = Neg(x) z = "
                      "ReduceSum<keepdims = 0>(x) }"));
  const NamedTensors inputs{{"x", Tensor::copy({1.F, 2.F, 3.F, 4.F}, {2, 2})}};
  const RunOptions last{.last_position = {"y"}};
  EXPECT_TRUE(is_close(context.run(inputs, last)["y"], Tensor::copy({-3.F, -4.F}, {1, 2})));
  EXPECT_THAT(context.run(inputs)["y"].shape(), ElementsAre(2, 2));
  EXPECT_THAT(context.run({{"x", Tensor::zeros(DType::F32, {0, 2})}}, last)["y"].shape(),
              ElementsAre(0, 2));
  EXPECT_THAT(error_of([&] { context.run(inputs, {.last_position = {"z"}}); }),
              HasSubstr("has no positions"));
  EXPECT_THAT(error_of([&] { context.run(inputs, {.outputs = {"z"}, .last_position = {"y"}}); }),
              HasSubstr("not one of this run's outputs"));
}

TEST(LastPosition, CostsOnePositionsWork) {
  const Model model = model_from_text(R"(g (float[1, n, 8] x, float[8, 8] w) => (float[1, n, 8] y) {
    hidden = MatMul(x, w)
    active = Tanh(hidden)
    sum = Add(x, active)
    y = MatMul(sum, w)
  })");
  const auto flops = [&](int64_t positions, const std::vector<std::string>& last) {
    Executor executor(*model.impl());
    executor.run({{"x", random_floats({1, positions, 8})}, {"w", random_floats({8, 8})}},
                 {.last_position = last}, {});
    const Binding& binding = *executor.bindings()[0];
    int64_t total = 0;
    for (const BoundStep& bound : binding.steps()) total += binding.sizes()(bound.step->flops);
    return total;
  };
  EXPECT_EQ(flops(50, {"y"}), flops(1, {}));
}

}  // namespace
}  // namespace infer::test
