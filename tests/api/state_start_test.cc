// How a state starts, and along which axis it grows, whatever the model calls its dimensions.

#include "support/onnx_text.h"
#include "support/tensors.h"

namespace infer::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Context stateful(const std::string& text) {
  Context context(model_from_text(text));
  context.keep_state();
  return context;
}

std::vector<float> feed(Context& context, const std::vector<float>& x, const Shape& shape) {
  return elements<float>(context.run({{"x", Tensor::copy(x, shape)}})["y"]);
}

TEST(StateStart, IsEmptyOnAJoinedAxisOfAnyName) {
  for (const std::string name : {"?", "n", "batch", "encoder_length", "across"}) {
    Context context = stateful("g (float[1, n] x, float[1, " + name + R"(] past)
        => (float y, float[1, ?] present) {
      turned = Transpose(past)
      column = Transpose(x)
      all = Concat<axis = -2>(turned, column)
      present = Transpose(all)
      y = ReduceMean<keepdims = 0>(all)
    })");
    EXPECT_THAT(feed(context, {2, 4}, {1, 2}), ElementsAre(3)) << name;
    EXPECT_THAT(feed(context, {9}, {1, 1}), ElementsAre(5)) << name;
    EXPECT_EQ(context.state_length(), 3) << name;
  }
}

TEST(StateStart, IsEmptyOnAnAxisThatGrowsOutOfSight) {
  const auto hidden = [](const std::string& name) {
    return stateful("g (float[n] x, float[" + name + R"(] past) => (float y, float[?] present) {
      flipped = Neg(past)
      back = Neg(flipped)
      present = Concat<axis = 0>(back, x)
      y = ReduceMean<keepdims = 0>(present)
    })");
  };
  Context context = hidden("?");
  EXPECT_THAT(feed(context, {2, 4}, {2}), ElementsAre(3));
  EXPECT_THAT(error_of([&] { context.state_length(); }), HasSubstr("give its axis"));

  Context misnamed = hidden("n");
  EXPECT_THAT(error_of([&] { feed(misnamed, {2, 4}, {2}); }),
              AllOf(HasSubstr("started as 2 but came back as 4"), HasSubstr("set_state")));
  EXPECT_THAT(misnamed.state(), IsEmpty());
  misnamed.keep_state({{"present", "past", 0}});
  EXPECT_THAT(feed(misnamed, {2, 4}, {2}), ElementsAre(3));
}

TEST(StateStart, FindsABatchThatHasANameOfItsOwn) {
  for (const int64_t batch : {1, 3}) {
    Context context = stateful(R"(g (float[x0, 2] x, float[1, h1, 2] h)
        => (float[1, ?, 2] y, float[1, ?, 2] hn) { hn = Add(h, x) y = Neg(hn) })");
    const std::vector ones(2 * batch, 1.F);
    feed(context, ones, {batch, 2});
    EXPECT_EQ(feed(context, ones, {batch, 2}), std::vector(2 * batch, -2.F));
  }
}

TEST(StateStart, FindsTheBatchOfATimeMajorLayer) {
  for (const int64_t batch : {1, 2, 7}) {
    Context context = stateful(R"(g (float[?, ?, 1] x, float[1, ?, 1] h)
        => (float[?, 1, ?, 1] y, float[1, ?, 1] hn) {
      one = Constant<value = float[1, 1, 1] {1}>()
      y, hn = RNN<hidden_size = 1, activations = ["Relu"]>(x, one, one, "", "", h)
    })");
    const std::vector ones(5 * batch, 1.F);
    feed(context, ones, {5, batch, 1});
    EXPECT_EQ(feed(context, ones, {5, batch, 1}).back(), 10);
    EXPECT_THAT(context.state()["h"].shape(), ElementsAre(1, batch, 1));
  }
}

TEST(StateStart, IsRefusedIfNoSizeIsBorneOut) {
  Context context =
      stateful(R"(g (float[?, ?] x, float[?, ?] h) => (float[?, ?] y, float[?, ?] hn) {
    hn = Add(h, x) y = Neg(hn) })");
  const std::vector ones(6, 1.F);
  EXPECT_THAT(error_of([&] { feed(context, ones, {2, 3}); }),
              AllOf(HasSubstr("axis 0 of the state \"h\""), HasSubstr("call set_state")));
  context.set_state({{"h", Tensor::copy(ones, {2, 3})}});
  EXPECT_EQ(feed(context, ones, {2, 3}), std::vector(6, -2.F));
}

TEST(StateStart, IsRefusedIfBothEmptyAndZerosWouldRun) {
  Context context = stateful(R"(g (float[?] x, float[?] rest) => (float[?] y, float[?] new_rest) {
    zero = Constant<value = int64[1] {0}>()
    two = Constant<value = int64[1] {2}>()
    end = Constant<value = int64[1] {99}>()
    hidden = Abs(rest)
    all = Concat<axis = 0>(hidden, x)
    y = Slice(all, zero, two)
    new_rest = Slice(all, two, end)
  })");
  EXPECT_THAT(error_of([&] { feed(context, {1, 2}, {2}); }), HasSubstr("start is unclear"));
  context.keep_state({{"new_rest", "rest", 0}});
  EXPECT_THAT(feed(context, {1, 2}, {2}), ElementsAre(1, 2));
}

TEST(StateStart, IsTheDefaultOfAnInputThatHasOne) {
  Context context = stateful(R"(g (float[1] x, float[1] h, float[t] past)
      => (float[?] y, float[1] new_h, float[?] present) <float[1] h = {3}, float[1] past = {7}> {
    new_h = Mul(h, x)
    present = Concat<axis = 0>(past, new_h)
    y = Neg(present)
  })");
  for (int round = 0; round < 2; ++round, context.reset_state()) {
    EXPECT_THAT(feed(context, {2}, {1}), ElementsAre(-7, -6));
    EXPECT_THAT(feed(context, {2}, {1}), ElementsAre(-7, -6, -12));
  }
}

TEST(State, BecomesEmptyIfTheModelEmptiesIt) {
  Context context = stateful(R"(g (float[n] x, float[n] rest) => (float[?] y, float[?] new_rest) {
    zero = Constant<value = int64[1] {0}>()
    two = Constant<value = int64[1] {2}>()
    all = Concat<axis = 0>(rest, x)
    count = Shape(all)
    pairs = Div(count, two)
    end = Mul(pairs, two)
    y = Slice(all, zero, end)
    new_rest = Slice(all, end, count)
  })");
  EXPECT_THAT(feed(context, {1, 2, 3}, {3}), ElementsAre(1, 2));
  EXPECT_THAT(feed(context, {4}, {1}), ElementsAre(3, 4));
  EXPECT_THAT(feed(context, {5, 6}, {2}), ElementsAre(5, 6));

  Context last = stateful(R"(g (float[n] x, float[n] h) => (float y, float[?] new_h) {
    y = ReduceSum<keepdims = 0>(h)
    zero = Constant<value = float {0}>()
    keep = Greater(x, zero)
    new_h = Compress(x, keep)
  })");
  feed(last, {1, 2}, {2});
  EXPECT_THAT(feed(last, {0, 0}, {2}), ElementsAre(3));
  EXPECT_THAT(feed(last, {1, 1}, {2}), ElementsAre(0));
}

constexpr auto kHistory = R"(g (float[n, 256] x, float[t, 256] past, float[1] h)
    => (float[n, 256] y, float[u, 256] present, float[1] hn) {
  present = Concat<axis = 0>(past, x) y = Neg(x) hn = Neg(h) })";

TEST(State, IsPreparedForByItsContext) {
  const Model model = model_from_text(kHistory);
  Context context(model);
  context.keep_state();
  const RunOptions last{.last_position = {"y"}};
  for (const int64_t count : {5, 1}) {
    context.prepare({{"x", {count, 256}}}, last);
    const ModelStatistics before = model.statistics();
    context.run({{"x", random_floats({count, 256})}}, last);
    EXPECT_EQ(model.statistics().plans_built, before.plans_built);
    EXPECT_EQ(model.statistics().shapes_bound, before.shapes_bound);
  }
  EXPECT_EQ(context.state_length(), 6);
}

TEST(State, GivesBackTheRoomThatCuttingLeft) {
  const Model model = model_from_text(kHistory);
  Context context(model);
  context.keep_state();
  const Tensor x = random_floats({2000, 256});
  context.run({{"x", x}});
  context.truncate_state(1);
  context.release_memory();
  EXPECT_LT(model.statistics().bytes_in_use, x.byte_size() / 10);
  EXPECT_TRUE(have_same_bits(context.state()["past"], x.slice(0, 0, 1).clone()));
}

TEST(State, IsNotSeenInAResultNamedAfterItsInput) {
  EXPECT_THAT(
      model_from_text("g (float[2] image) => (float[2] image_out) { image_out = Relu(image) }")
          .usual_state(),
      IsEmpty());
}

}  // namespace
}  // namespace infer::test
