#include "support/onnx_text.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Rows = std::vector<std::vector<float>>;

TEST(Sequences, VanishWhenTheirItemsAreKnown) {
  const Model model = model_from_text(R"(
    g (float[?] x) => (float[] y) <int64 two = {2}, int64 first = {0}, int64 last = {-1}> {
      pieces = SplitToSequence(x, two)
      a = SequenceAt(pieces, first)
      b = SequenceAt(pieces, last)
      pair = SequenceConstruct(a)
      both = SequenceInsert(pair, b, first)
      y = ConcatFromSequence<axis = 0>(both)
    })");
  const NamedTensors inputs{{"x", row({1, 2, 3, 4, 5})}};
  EXPECT_THAT(elements<float>(Context(model).run(inputs).at(0)), ElementsAre(5, 1, 2));
  EXPECT_THAT(inspect(model, inputs).steps, ElementsAre(testing::Field(&StepReport::op, "Concat")));
}

TEST(Sequences, DropTheAxisAsPyTorchsUnbindExpects) {
  const Tensor rows = run_text(
      "g (float[?, 2] x) => (seq(float[]) y) <int64 one = {1}> { y = SplitToSequence<keepdims = "
      "0>(x, one) }",
      {{"x", row({1, 2, 3, 4}).reshaped({2, 2})}});
  EXPECT_EQ(float_items(rows), (Rows{{1, 2}, {3, 4}}));
  EXPECT_THAT(rows.items()[1].shape(), ElementsAre(2));
}

TEST(Sequences, GiveItemsOfAnyShapeAtPositionsFromData) {
  Context context(model_from_text(
      "g (seq(float[]) s, int64 i) => (float[] y) { x = SequenceAt(s, i)  y = Neg(x) }"));
  const Tensor s =
      Tensor::sequence({row({1, 2}), Tensor::scalar(3.0F), row({4, 5}).reshaped({2, 1})});
  const auto at = [&](int i) { return context.run({{"s", s}, {"i", integer(i)}}).at(0); };
  EXPECT_THAT(elements<float>(at(0)), ElementsAre(-1, -2));
  EXPECT_EQ(at(1).rank(), 0);
  EXPECT_THAT(at(-1).shape(), ElementsAre(2, 1));
  EXPECT_THAT(error_of([&] { at(3); }), HasSubstr("out of range"));
}

TEST(Sequences, InsertAndEraseWithinBounds) {
  Context context(model_from_text(R"(
    g (seq(float[]) s, float[] x, int64 i, int64 j) => (seq(float[]) y) {
      longer = SequenceInsert(s, x, i)
      y = SequenceErase(longer, j)
    })"));
  const auto edited = [&](int insert, int erase) {
    const Tensor s = Tensor::sequence({row({1}), row({2, 2})});
    return float_items(
        context.run({{"s", s}, {"x", row({9})}, {"i", integer(insert)}, {"j", integer(erase)}})
            .at(0));
  };
  EXPECT_EQ(edited(2, 0), (Rows{{2, 2}, {9}}));
  EXPECT_EQ(edited(-1, -1), (Rows{{1}, {9}}));
  EXPECT_THAT(error_of([&] { edited(3, 0); }), HasSubstr("out of range"));
  EXPECT_THAT(error_of([&] { edited(0, 3); }), HasSubstr("out of range"));
  EXPECT_THAT(error_of([&] { edited(-3, 0); }), HasSubstr("out of range"));
}

TEST(Sequences, JoinOnlyItemsThatFit) {
  constexpr auto kStack =
      "g (seq(float[]) s) => (float[] y) { y = ConcatFromSequence<axis = -1, new_axis = 1>(s) }";
  EXPECT_THAT(
      elements<float>(run_text(kStack, {{"s", Tensor::sequence({row({1, 2}), row({3, 4})})}})),
      ElementsAre(1, 3, 2, 4));
  EXPECT_THAT(error_of_text(kStack, {{"s", Tensor::sequence({row({1, 2}), row({3})})}}),
              HasSubstr("cannot be joined"));
  EXPECT_THAT(error_of_text(kStack, {{"s", Tensor::sequence({})}}), HasSubstr("empty"));
}

TEST(Sequences, AsOutputsDoNotDependOnTheCallersMemory) {
  std::vector<float> values{1, 2};
  const Tensor y = run_text("g (seq(float[]) s) => (seq(float[]) y) { y = Identity(s) }",
                            {{"s", Tensor::sequence({Tensor::borrow(values, {2})})}});
  values[0] = 7;
  EXPECT_EQ(float_items(y), (Rows{{1, 2}}));
}

TEST(Containers, AreCheckedAgainstTheirPorts) {
  const Model model = model_from_text(
      "g (seq(map(int64, float)) s) => (seq(map(int64, float)) y) { y = Identity(s) }");
  EXPECT_EQ(declared_type(model.inputs()[0]), "sequence of map from int64 to float32");
  const auto run = [&](const Tensor& s) { return Context(model).run({{"s", s}}).at(0); };
  const Tensor map =
      run(Tensor::sequence({Tensor::map(row<std::int64_t>({4, 5}), row({1, 2}))})).items()[0];
  EXPECT_THAT(elements<std::int64_t>(map.map_keys()), ElementsAre(4, 5));
  EXPECT_THAT(elements<float>(map.map_values()), ElementsAre(1, 2));
  EXPECT_THAT(error_of([&] { run(row({1})); }),
              HasSubstr("is float32, but the model needs sequence of map"));
  EXPECT_THAT(error_of([&] { run(Tensor::sequence({Tensor::map(row({1}), row({1}))})); }),
              HasSubstr("a sequence that holds a map that holds float32"));
  EXPECT_THAT(error_of([] { Tensor::map(row({1}), row({1, 2})); }), HasSubstr("one length"));
}

TEST(Containers, AreNoNumbers) {
  for (const std::string node :
       {"Relu(s)", "MatMul(s, s)", "ReduceSum(s)", "Cast<to = 1>(s)", "Cast<to = 8>(s)"}) {
    EXPECT_THAT(error_of_text("g (seq(float[]) s) => (float[] y) { y = " + node + " }",
                              {{"s", Tensor::sequence({row({1}), row({2})})}}),
                HasSubstr("sequence"))
        << node;
  }
}

TEST(Optionals, MayBeGivenLeftOutOrNone) {
  Context context(model_from_text(R"(
    g (optional(float[2]) x) => (optional(float[2]) y) {
      has = OptionalHasElement(x)
      y = If(has) <then_branch = t () => (optional(float[2]) a) { v = OptionalGetElement(x)  w = Neg(v)  a = Optional(w) },
                   else_branch = e () => (optional(float[2]) b) { b = Identity(x) }>
    })"));
  EXPECT_THAT(elements<float>(context.run({{"x", row({1, 2})}}).at(0)), ElementsAre(-1, -2));
  EXPECT_EQ(context.run({}).at(0).dtype(), DType::None);
  EXPECT_EQ(context.run({{"x", Tensor::none()}}).at(0).dtype(), DType::None);
  EXPECT_THAT(
      error_of_text("g (optional(float[2]) x) => (float[2] y) { y = OptionalGetElement(x) }"),
      HasSubstr("absent"));
}

TEST(Initializers, CanBeOverriddenFromOneRunToTheNext) {
  Context context(
      model_from_text("g (float[2] x, float[2] w) => (float[2] y) <float[2] w = {1, 2}> { n = "
                      "Neg(w)  y = Mul(x, n) }"));
  const Tensor x = row({3, 4});
  EXPECT_THAT(elements<float>(context.run({{"x", x}}).at(0)), ElementsAre(-3, -8));
  EXPECT_THAT(elements<float>(context.run({{"x", x}, {"w", row({10, 0})}}).at(0)),
              ElementsAre(-30, 0));
  EXPECT_THAT(elements<float>(context.run({{"x", x}}).at(0)), ElementsAre(-3, -8));
}

}  // namespace
}  // namespace infer::test
