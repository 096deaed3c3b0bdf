// `compare`, on devices that are wrong on purpose.

#include "api/model_impl.h"
#include "loaders/onnx/reader.h"
#include "loaders/onnx/source.h"
#include "ops/elementwise.h"
#include "ops/softmax.h"
#include "support/forwarding_device.h"
#include "support/onnx_text.h"
#include "support/tensors.h"

namespace infer::test {
namespace {

using testing::HasSubstr;

/// The CPU with more rules.
struct RuleDevice final : ForwardingDevice {
  RuleDevice(Rules first, Rules last) : first_(std::move(first)), last_(std::move(last)) {}

  Rules preferences() const override { return first_ + cpu().preferences(); }
  Rules fusions() const override { return last_ + cpu().fusions(); }

  Rules first_;
  Rules last_;
};

/// The CPU, with a sine for its cosine.
struct WrongKernelDevice final : ForwardingDevice {
  std::unique_ptr<Kernel> compile(const Op& op, Inputs inputs) const override {
    return cpu().compile(op == Elementwise{Fn::Cos} ? Elementwise{Fn::Sin} : op, inputs);
  }
};

Model model_on(std::unique_ptr<Backend> device, const std::string& text) {
  const std::string bytes = serialize_text(text);
  return Model(std::make_shared<Model::Impl>(std::move(device), 0, true, [&](WeightStore& weights) {
    return onnx::make_source(onnx::read_document(std::as_bytes(std::span(bytes)), {}), weights, {});
  }));
}

/// It holds only where x is not negative. It does not match if the square is needed elsewhere, as
/// it would be if it were made an output.
Rules root_of_square() {
  const Pattern x;
  return {fusion("cancel-root", patterns::call(Fn::Sqrt, {patterns::call(Fn::Mul, {x, x})}),
                 [=](Match& m) { return m[x]; })};
}

constexpr const char* kBranches = R"(g (float[4, 6] x) => (float[4, 6] side, float[4, 6] y) {
  ["sigmoid"] s = Sigmoid(x)
  ["silu"] act = Mul(x, s)
  ["square"] square = Mul(act, act)
  ["cos"] side = Cos(act)
  ["root"] magnitude = Sqrt(square)
  ["softmax"] weights = Softmax(magnitude)
  ["add"] sum = Add(weights, side)
  ["neg"] y = Neg(sum)
})";

NamedTensors random_x() { return {{"x", random_floats({4, 6})}}; }

TEST(Compare, FindsNothingOnTheCpu) {
  const CompareReport report = compare(model_from_text(kBranches), random_x());
  ASSERT_EQ(report.outputs.size(), 2);
  EXPECT_TRUE(report.outputs[0].matches() && report.outputs[1].matches());
  EXPECT_FALSE(report.divergence);
}

TEST(Compare, NamesTheFirstTensorAndTheWrongRule) {
  const Model model = model_on(std::make_unique<RuleDevice>(root_of_square(), Rules{}), kBranches);
  const CompareReport report = compare(model, random_x());
  EXPECT_TRUE(report.outputs.at(0).matches());
  EXPECT_FALSE(report.outputs.at(1).matches());
  const Divergence found = report.divergence.value();
  EXPECT_EQ(found.tensor.name, "magnitude");
  EXPECT_THAT(found.tensor.difference, HasSubstr("of 24 values differ"));
  EXPECT_EQ(found.node, "root");
  EXPECT_EQ(found.patch, R"(cancel-root at "root")");
  EXPECT_EQ(found.kernel, "");
}

TEST(Compare, BlamesAWrongRuleThatRunsLast) {
  const Rule skip{"skip-softmax", patterns::op<Softmax>(),
                  [](Match& m) { return m.replace(m.tap(m.root().inputs[0])); }};
  const Model model = model_on(std::make_unique<RuleDevice>(Rules{}, Rules{skip}), kBranches);
  const Divergence found = compare(model, random_x()).divergence.value();
  EXPECT_EQ(found.tensor.name, "weights");
  EXPECT_EQ(found.patch, R"(skip-softmax at "softmax")");
}

TEST(Compare, TellsAWrongKernelFromAWrongRule) {
  const Model model = model_on(std::make_unique<WrongKernelDevice>(), kBranches);
  const Divergence found = compare(model, random_x()).divergence.value();
  EXPECT_EQ(found.tensor.name, "side");
  EXPECT_EQ(found.patch, "");
  EXPECT_NE(found.kernel, "");
}

TEST(Compare, FindsARuleInALoopsBody) {
  const Model model = model_on(std::make_unique<RuleDevice>(root_of_square(), Rules{}), R"(
    g (float[4, 6] x, int64 n) => (float[4, 6] y) {
      ["sigmoid"] s = Sigmoid(x)
      ["silu"] act = Mul(x, s)
      ["loop"] last = Loop(n, "", act) <body = b (int64 i, bool c, float[4, 6] a) => (bool d, float[4, 6] e) {
        d = Identity(c)
        square = Mul(a, a)
        ["root"] e = Sqrt(square) }>
      y = Neg(last)
    })");
  const Divergence found =
      compare(model, {{"x", random_floats({4, 6})}, {"n", integer(2)}}).divergence.value();
  EXPECT_EQ(found.tensor.name, "last");
  EXPECT_EQ(found.patch, R"(cancel-root at "root")");
}

TEST(Compare, TakesAFailureForADifference) {
  const Model model = model_on(std::make_unique<RuleDevice>(root_of_square(), Rules{}), R"(
    g (float[2] x) => (float[?] y) {
      square = Mul(x, x)
      ["root"] magnitude = Sqrt(square)
      shape = Cast<to = 7>(magnitude)
      y = ConstantOfShape(shape)
    })");
  const CompareReport report = compare(model, {{"x", row<float>({2, -3})}});
  EXPECT_THAT(report.outputs.at(0).difference, HasSubstr("cannot be computed"));
  EXPECT_EQ(report.divergence.value().patch, R"(cancel-root at "root")");
}

TEST(Compare, DrawsTheSameRandomNumbersForBoth) {
  const Model model =
      model_from_text("g (float[4, 6] x) => (float[4, 6] y) { y = RandomNormalLike(x) }");
  EXPECT_TRUE(compare(model, random_x()).outputs.at(0).matches());
}

TEST(Compare, ReportsBadInputsAsErrors) {
  EXPECT_THAT(error_of([] { compare(model_from_text(kBranches), {}); }), HasSubstr("is missing"));
}

}  // namespace
}  // namespace infer::test
