#include <nlohmann/json.hpp>

#include "support/onnx_text.h"
#include "support/tensors.h"

namespace infer::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;

constexpr int64_t kBytes = 8 * 100 * sizeof(float);

PlanReport example() {
  const Model model = model_from_text(R"(g (float[8, 100] x) => (float[800] y, float[8, 100] z) {
    ["sigmoid"] s = Sigmoid(x)
    ["silu"] act = Mul(x, s)
    ["first"] weights = Softmax(act)
    ["second"] again = Softmax<axis = 0>(weights)
    shape = Constant<value_ints = [800]>()
    ["flatten"] y = Reshape(again, shape)
    ["side"] z = Cos(weights)
  })");
  return inspect(model, {{"x", random_floats({8, 100})}});
}

template <class T>
std::vector<T> column(const GraphReport& graph, T StepReport::* field) {
  std::vector<T> values;
  for (const StepReport& step : graph.steps) values.push_back(step.*field);
  return values;
}

TEST(Inspect, CountsBeforeAndAfterOptimization) {
  const PlanReport plan = example();
  EXPECT_THAT(plan.original.operator_counts,
              ElementsAre(Pair("Cos", 1), Pair("Mul", 1), Pair("Reshape", 1), Pair("Sigmoid", 1),
                          Pair("Softmax", 2)));
  EXPECT_EQ(plan.original.bytes_read, 6 * kBytes);
  EXPECT_EQ(plan.original.bytes_written, 5 * kBytes);
  EXPECT_THAT(plan.operator_counts,
              ElementsAre(Pair("Cos", 1), Pair("Silu", 1), Pair("Softmax", 2)));
  EXPECT_EQ(plan.bytes_written, 4 * kBytes);
}

TEST(Inspect, FollowsLiveBytesThroughViewsToTheEnd) {
  const PlanReport plan = example();
  EXPECT_THAT(column(plan.original, &StepReport::live_bytes),
              ElementsAre(kBytes, 2 * kBytes, 2 * kBytes, 2 * kBytes, 2 * kBytes, 3 * kBytes));
  EXPECT_EQ(plan.original.peak_activation_bytes, 3 * kBytes);
  EXPECT_EQ(plan.steps.front().live_bytes, kBytes);
  EXPECT_EQ(plan.steps.back().live_bytes, 3 * kBytes);
}

TEST(Inspect, JoinsThePartsOfAConcatenationToItsReader) {
  const Model model = model_from_text(R"(g (float[8, 100] x) => (float[16, 100] y) {
    a = Softmax(x)
    b = Cos(x)
    both = Concat<axis = 0>(a, b)
    y = Softmax<axis = 0>(both)
  })");
  const PlanReport plan = inspect(model, {{"x", random_floats({8, 100})}});
  EXPECT_EQ(plan.steps.back().live_bytes, 4 * kBytes);
  EXPECT_THAT(to_dot(plan), Not(HasSubstr(R"(label="", shape=oval)")));
}

TEST(Inspect, NarrowsToThePartBetweenTensors) {
  const PlanReport plan = example();
  const auto names = [&](const std::vector<std::string>& from, const std::vector<std::string>& to) {
    return column(part_between(plan, from, to).original, &StepReport::name);
  };
  EXPECT_THAT(names({"act"}, {"again"}), ElementsAre("first", "second"));
  EXPECT_THAT(names({"weights"}, {}), ElementsAre("second", "flatten", "side"));
  EXPECT_THAT(names({}, {"act"}), ElementsAre("sigmoid", "silu"));
  // The optimizer has fused "s" away.
  const PlanReport part = part_between(plan, {"s"}, {"weights"});
  EXPECT_THAT(column(part, &StepReport::op), ElementsAre("Silu", "Softmax"));
  EXPECT_EQ(part.bytes_written, 2 * kBytes);
  EXPECT_THAT(to_dot(part), AllOf(HasSubstr("step0 -> step1"), HasSubstr("step1 -> output"),
                                  HasSubstr("from first"), Not(HasSubstr("Cos"))));
  EXPECT_THAT(error_of([&] { names({"absent"}, {}); }), HasSubstr(R"("absent" is neither)"));
  EXPECT_THAT(error_of([&] { names({"y"}, {"z"}); }), HasSubstr("no step lies between"));
}

TEST(Inspect, DrawsLongNamesShortEnoughForGraphviz) {
  PlanReport plan = example();
  EXPECT_EQ(plan.dot, to_dot(plan));
  plan.steps[0].name = std::string(20000, '&');
  EXPECT_LT(to_dot(plan).size(), 16000);
}

TEST(Inspect, KeepsNamesAsText) {
  PlanReport plan = example();
  const std::string name = R"(</script><!-- "\ &lt;)";
  plan.steps[0].name = name;
  plan.model = "\xff";
  EXPECT_THAT(to_dot(plan), HasSubstr(R"(</script><!-- \"\\ &amp;lt;")"));

  const std::string page = to_html(plan);
  const size_t start = page.find('>', page.find(R"(<script id="plan")")) + 1;
  const auto data = nlohmann::json::parse(page.substr(start, page.find('<', start) - start));
  EXPECT_EQ(data["steps"][0]["name"], name);
  EXPECT_EQ(data["original"]["steps"].size(), 6);
}

}  // namespace
}  // namespace infer::test
