#include <format>

#include "cli/program.h"
#include "support/onnx_text.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

class TextModelTest : public ProgramTest {
 protected:
  std::string file(const std::string& text) const {
    return write_file(folder / "model.onnx", serialize_text(text));
  }
  Strings problems(const std::string& text) const { return check(file(text)).problems; }
};

using CheckCommand = TextModelTest;
using RunCommandOnText = TextModelTest;

constexpr auto kBroken = R"(
  g (float[?, 1, 4, 4] x, bool c) => (float[] y) <float[4] scales = {1, 1, 2, 2}> {
    a = com.example.Strange(x)
    b = com.example.Strange(a)
    r = Resize<mode = "spline">(b, "", scales)
    y = If(c) <then_branch = t () => (float[] p) { p = Cast<to = 14>(r) },
               else_branch = e () => (float[] q) { q = local.F(r) }>
  }
  <domain: "local", opset_import: ["": 13]> F(x) => (y) { h = HardSwish(x)  y = Concat(h, h) })";

TEST_F(CheckCommand, ListsEveryProblemAtOnce) {
  EXPECT_THAT(
      problems(kBroken),
      UnorderedElementsAre(
          "the operator com.example.Strange is not supported (node \"a\" and 1 more)",
          "HardSwish needs opset 14, but the model imports 13 (node \"q/h\")",
          "Resize \"r\": the attribute \"mode\" cannot be \"spline\"",
          "Cast \"p\": the attribute \"to\" cannot be 14: complex numbers are not supported",
          "Concat \"q/y\": the attribute \"axis\" is missing"));
}

TEST_F(CheckCommand, FindsAnUnknownOperatorInEitherBranch) {
  for (const auto& [first, second] : {std::pair("Odd", "Relu"), {"Relu", "Odd"}}) {
    const std::string text = std::format(R"(g (float[2] x, bool c) => (float[] y) {{
      y = If(c) <then_branch = t () => (float[] p) {{ p = {}(x) }},
                 else_branch = e () => (float[] q) {{ q = {}(x) }}> }})",
                                         first, second);
    EXPECT_THAT(problems(text), ElementsAre(HasSubstr("the operator Odd is not supported")));
  }
}

TEST_F(CheckCommand, AgreesWithRunAndInspect) {
  constexpr auto kOnlyAttributes = R"(
    g (float[?] x) => (float[] y) { a = Gelu<approximate = "fast">(x)  y = LeakyRelu<alpha = "big">(a) })";
  for (const std::string text : {kBroken, kOnlyAttributes}) {
    const Strings lines = problems(text);
    ASSERT_GE(lines.size(), 2);
    const Outcome checked = infer({"check", file(text)});
    const Outcome ran = infer({"run", file(text)});
    EXPECT_EQ(checked.status, 1);
    EXPECT_EQ(ran.status, 1);
    for (const std::string& line : lines) {
      EXPECT_THAT(checked.out, HasSubstr(line));
      EXPECT_THAT(ran.err, HasSubstr(line));
    }
    const nlohmann::json described = infer_json({"inspect", file(text)});
    EXPECT_EQ(described["problems"], lines);
    EXPECT_EQ(described["inputs"][0]["name"], "x");
  }
}

TEST_F(CheckCommand, ListsTypesBesideOperators) {
  EXPECT_THAT(
      problems(
          "g (complex64[2] z, sparse_tensor(float[2]) s) => (float[] y) { y = local.Abs(z, s) }"),
      ElementsAre(HasSubstr("input \"z\": complex"), HasSubstr("input \"s\": sparse"),
                  HasSubstr("local.Abs")));
}

TEST_F(CheckCommand, BlamesShapesOnlyIfTheyAreFixed) {
  const auto reshaping = [&](const std::string& size) {
    return problems("g (float[" + size +
                    "] x) => (float[] y) <int64[2] shape = {7, -1}> { y = Reshape(x, shape) }");
  };
  EXPECT_THAT(reshaping("?"), IsEmpty());
  EXPECT_THAT(reshaping("8"), ElementsAre(HasSubstr("cannot be reshaped")));
  EXPECT_EQ(infer({"check", digits}).status, 0);
}

TEST_F(CheckCommand, NeedsNoWeightsFile) {
  const std::string model = file(R"(
    g (float[?, 100000] x) => (float[] y) <float[100000, 100000] w = ["location": "absent.bin"]> { y = MatMul(x, w) })");
  EXPECT_THAT(infer_json({"check", model})["problems"], IsEmpty());
  EXPECT_EQ(infer_json({"inspect", model})["weight_bytes"], 40'000'000'000);
  expect_error({"run", model}, 1, "absent.bin");
}

TEST_F(CheckCommand, AcceptsNewerVersionsOfWhatDidNotChange) {
  const auto at_opset = [&](int opset, const std::string& node) {
    return problems(std::format(
        R"(<ir_version: 99, opset_import: ["": {}]> g (float[1, 1, 2, 2] x) => (float[] y) {{ y = {}(x) }})",
        opset, node));
  };
  EXPECT_THAT(at_opset(29, "Relu"), IsEmpty());
  EXPECT_THAT(at_opset(28, "SpaceToDepth<blocksize = 2>"), IsEmpty());
  EXPECT_THAT(at_opset(28, R"(SpaceToDepth<blocksize = 2, mode = "CRD">)"),
              ElementsAre(HasSubstr("\"mode\"")));
  EXPECT_THAT(at_opset(99, "Relu"), ElementsAre(HasSubstr("opset 99 is not supported")));
}

TEST_F(RunCommandOnText, PrintsItemsAndEntries) {
  const std::string model =
      file("g (seq(map(string, float)) s) => (seq(map(string, float)) y) { y = Identity(s) }");
  EXPECT_THAT(infer({"run", model}).out,
              HasSubstr("y: sequence of 1\ny[0]: map of 1\n  \"text\": 0."));
  EXPECT_EQ(infer_json({"run", model})["outputs"][0]["items"][0]["items"][0]["values"][0], "text");
  EXPECT_THAT(infer({"inspect", model}).out, HasSubstr("sequence of map from string to float32"));
  expect_error({"run", model, "--save-outputs", folder / "y.npz"}, 1, "cannot hold a sequence");
}

TEST_F(RunCommandOnText, SeedMakesRandomOutputsRepeat) {
  const std::string model = file("g () => (float[8] y) { y = RandomUniform<shape = [8]>() }");
  EXPECT_EQ(infer({"run", model, "--seed", "7"}).out, infer({"run", model, "--seed", "7"}).out);
  EXPECT_NE(infer({"run", model}).out, infer({"run", model}).out);
}

}  // namespace
}  // namespace infer::test
