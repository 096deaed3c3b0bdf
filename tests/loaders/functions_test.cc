#include <format>

#include "support/onnx_text.h"

namespace infer::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

/// A function of the domain "local".
std::string function(const std::string& text, int opset = 21, const std::string& overload = "") {
  return std::format(R"(<domain: "local", overload: "{}", opset_import: ["": {}, "local": 1]> {})",
                     overload, opset, text);
}

std::vector<float> results(const std::string& text, const std::vector<float>& x) {
  return elements<float>(run_text(text, {{"x", row(x)}}));
}

TEST(Functions, TakeAttributesFromTheCallerOrADefaultOrNotAtAll) {
  const std::string functions =
      function("Leaky<slope>(x) => (y) { y = LeakyRelu<alpha: float = @slope>(x) }") +
      function("Outer<k: float = 0.5>(x) => (y) { y = local.Leaky<slope: float = @k>(x) }");
  const auto call = [&](const std::string& node) {
    return results("g (float[1] x) => (float[1] y) { y = local." + node + "(x) }" + functions,
                   {-100})[0];
  };
  EXPECT_EQ(call("Outer<k = 2.0>"), -200);
  EXPECT_EQ(call("Outer"), -50);
  EXPECT_FLOAT_EQ(call("Leaky"), -1);
}

TEST(Functions, AreChosenByOverloadAndKeepTheirOwnOpset) {
  EXPECT_THAT(results("g (float[2] x) => (float[2] y) { a = local.F:old(x)  y = local.F(a) }" +
                          function("F(x) => (y) { y = Neg(x) }") +
                          function("F(x) => (y) { y = Clip<max = 3.0>(x) }", 10, "old"),
                      {1, 5}),
              ElementsAre(-1, -3));
}

TEST(Functions, MayLackInputsAndReadTheirOwnNamesInSubgraphs) {
  const std::string twice = function(R"(F(x, low) => (y, x) {
    yes = Constant<value = bool {1}>()
    y = If(yes) <then_branch = t () => (float[] a) { a = Clip(x, low) }, else_branch = e () => (float[] x) {}>
  })");
  EXPECT_THAT(results("g (float[2] x) => (float[2] y) <float low = {0}> { a, same = local.F(x, "
                      "low)  b = local.F(same)  y = Sub(a, b) }" +
                          twice,
                      {-1, 5}),
              ElementsAre(1, 0));
}

TEST(Functions, CannotRecurse) {
  EXPECT_THAT(error_of_text("g (bool x) => (bool y) { y = local.A(x) }" +
                            function("A(x) => (y) { y = local.B(x) }") + function(R"(B(x) => (y) {
    y = If(x) <then_branch = t () => (bool a) { a = local.A(x) }, else_branch = e () => (bool x) {}>
  })")),
              HasSubstr(R"("A" calls "B" calls "A")"));
}

TEST(Functions, CannotExpandWithoutBound) {
  const auto tower = [](int levels, const std::string& body) {
    std::string text = "g (float x) => (float y) { y = local.F0(x) }";
    for (int level = 0; level < levels; ++level) {
      const int next = level + 1;
      text += function(std::format("F{}(x) => (y) {{ {} }}", level,
                                   std::vformat(body, std::make_format_args(next))));
    }
    return error_of_text(text + function(std::format("F{}(x) => (y) {{ y = Neg(x) }}", levels)));
  };
  EXPECT_THAT(tower(40, "a = local.F{0}(x)  y = local.F{0}(a)"), HasSubstr("expand to more than"));
  EXPECT_THAT(tower(200, "y = local.F{0}(x)"), HasSubstr("more than 100 deep"));
}

TEST(Functions, NameTheCallInErrors) {
  EXPECT_THAT(error_of_text("g (int64 x) => (int64 out) { out = local.F(x) }" +
                                function("F(x) => (root) { root = Sqrt(x) }"),
                            {{"x", integer(4)}}),
              HasSubstr("Sqrt \"out/root\""));
}

TEST(StandardBodies, ReportWhatTheSchemaRefuses) {
  EXPECT_THAT(error_of_text("g (float[2] x) => (float[2] y) { y = NegativeLogLikelihoodLoss(x) }",
                            {{"x", row({1, 2})}}),
              AllOf(HasSubstr("NegativeLogLikelihoodLoss \"y\""), HasSubstr("input")));
}

}  // namespace
}  // namespace infer::test
