#include "support/onnx_text.h"

namespace infer::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Tensors = std::vector<Tensor>;

constexpr auto kText =
    "g (float[?] x) => (float[] y) { a = local.Mine<limit = 2.0>(x)  y = Neg(a) }";
const Port kVector{.dtype = DType::F32, .shape = {{{.name = "n"}}}};

Tensor run(const CustomOperator& custom, const Tensor& x, const std::string& text = kText) {
  return Context(model_from_text(text, {.custom_operators = {custom}})).run({{"x", x}}).at(0);
}

Tensors below_limit(std::span<const Tensor> inputs, const CustomAttributes& attributes) {
  std::vector<float> kept = elements<float>(inputs[0]);
  std::erase_if(kept, [&](float x) { return x >= std::get<float>(attributes.at("limit")); });
  return {row(kept)};
}

TEST(CustomOperators, MayReturnAnyShape) {
  Context context(model_from_text(kText, {.custom_operators = {{"local", "Mine", below_limit}}}));
  EXPECT_THAT(elements<float>(context.run({{"x", row({1, 5, -3})}}).at(0)), ElementsAre(-1, 3));
  EXPECT_EQ(context.run({{"x", row({7, 8, 9})}}).at(0).size(), 0);
  EXPECT_THAT(error_of_text(kText), HasSubstr("local.Mine is not supported"));
}

TEST(CustomOperators, WithDeclaredShapesRunOnceACallOnOnePlan) {
  int calls = 0;
  const auto same = [&](std::span<const Tensor> inputs, const CustomAttributes&) {
    ++calls;
    return Tensors{inputs[0]};
  };
  const Model model =
      model_from_text(kText, {.custom_operators = {{"local", "Mine", same, {kVector}, {kVector}}}});
  Context context(model);
  EXPECT_THAT(elements<float>(context.run({{"x", row({1, 2})}}).at(0)), ElementsAre(-1, -2));
  EXPECT_THAT(elements<float>(context.run({{"x", row({3, 4, 5})}}).at(0)), ElementsAre(-3, -4, -5));
  EXPECT_EQ(calls, 2);
  EXPECT_EQ(model.statistics().plans_built, 1);
}

TEST(CustomOperators, AreHeldToWhatTheyDeclare) {
  const Tensor x = row({1, 5});
  EXPECT_THAT(error_of([&] { run({"local", "Mine", below_limit, {kVector}, {kVector}}, x); }),
              AllOf(HasSubstr("\"a\""), HasSubstr("output 0 is float32 1, but")));
  EXPECT_THAT(error_of([&] { run({"local", "Mine", below_limit, {{.dtype = DType::I64}}}, x); }),
              HasSubstr("input 0 is float32 2, but"));
  EXPECT_THAT(error_of([&] { run({"local", "Mine", [](auto, auto&) { return Tensors(); }}, x); }),
              HasSubstr("returned 0 tensors"));
  EXPECT_THAT(error_of([&] { run({"local", "Mine"}, x); }), HasSubstr("has no function"));
}

TEST(CustomOperators, ReplaceStandardOperatorsAndFunctions) {
  const auto seven = [](auto, auto&) { return Tensors{row({7})}; };
  EXPECT_THAT(elements<float>(run({"ai.onnx", "Relu", seven}, row({1}),
                                  "g (float[1] x) => (float[] y) { y = Relu(x) }")),
              ElementsAre(7));
  const std::string function =
      R"(<domain: "local", opset_import: ["": 21]> Mine(x) => (y) { y = Abs(x) })";
  EXPECT_THAT(elements<float>(run({"local", "Mine", seven}, row({1}), kText + function)),
              ElementsAre(-7));
}

TEST(CustomOperators, LetTheirOwnExceptionsThrough) {
  const auto broken = [](auto, auto&) -> Tensors { throw std::logic_error("mine"); };
  EXPECT_THROW(run({"local", "Mine", broken}, row({1})), std::logic_error);
}

}  // namespace
}  // namespace infer::test
