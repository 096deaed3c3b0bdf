#include "cli/program.h"
#include "infer/tensor_file.h"
#include "support/expect.h"

namespace infer::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

using BenchCommand = ProgramTest;
using CompareCommand = ProgramTest;
using InspectCommand = ProgramTest;

TEST_F(BenchCommand, RunsDataSetsInRotationAndSavesTheLast) {
  const std::string first = save_data_set("first", {vector_of({1}), vector_of({2})});
  const std::string last = save_data_set("last", {vector_of({1, 2}), vector_of({3, 4})});
  const json result =
      infer_json({"bench", sum_and_difference(), "--data-set", first, "--data-set", last,
                  "--duration", "0.05", "--threads", "1", "--save-outputs", folder / "out.npz"});
  EXPECT_GT(result["load_ms"], 0);
  EXPECT_GT(result["first_run_ms"], 0);
  EXPECT_GT(result["baseline_rss_bytes"], 0);
  EXPECT_GE(result["peak_rss_bytes"], result["baseline_rss_bytes"]);
  const json& sets = result["data_sets"];
  ASSERT_EQ(sets.size(), 2);
  EXPECT_GE(sets[0]["runs"], 3);
  EXPECT_EQ(sets[0]["runs"], sets[1]["runs"]);
  EXPECT_GT(sets[1]["min_ms"], 0);
  EXPECT_LE(sets[1]["min_ms"], sets[1]["median_ms"]);
  EXPECT_LE(sets[1]["median_ms"], sets[1]["p90_ms"]);
  EXPECT_THAT(elements<float>(read_tensors(folder / "out.npz")["sum"]), ElementsAre(4, 6));
}

TEST_F(BenchCommand, ProfilesEachStep) {
  const Strings arguments = {"bench", digits, "--duration", "0.02", "--profile"};
  EXPECT_THAT(infer(arguments).out,
              AllOf(HasSubstr("median ms"), ContainsRegex("ms +share +GFLOP/s +GB/s"),
                    ContainsRegex("[0-9.]+% +[0-9.]+ +[0-9.]+ +Conv")));
  const json steps = infer_json(arguments)["data_sets"][0]["profile"];
  const auto conv = std::ranges::find(steps, "Conv", [](const json& step) { return step["op"]; });
  ASSERT_NE(conv, steps.end());
  for (const char* field : {"median_ms", "gflops_per_second", "gb_per_second"}) {
    EXPECT_GT(conv->at(field), 0) << field;
  }
}

TEST_F(BenchCommand, FailsAtTheTimeout) {
  const Outcome outcome = infer({"bench", digits, "--dim", "batch=2000", "--timeout", "1e-6"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, ContainsRegex("time|deadline"));
}

TEST_F(InspectCommand, DescribesTheFile) {
  EXPECT_THAT(infer({"inspect", digits}).out,
              AllOf(HasSubstr("ai.onnx opset 17"), HasSubstr("image  float32  batch x 1 x 8 x 8"),
                    HasSubstr("2  Conv")));
  const json result = infer_json({"inspect", digits});
  EXPECT_EQ(result["inputs"][0]["shape"], json({"batch", 1, 8, 8}));
  EXPECT_EQ(result["outputs"][0]["name"], "probabilities");
  EXPECT_EQ(result["operator_counts"]["MaxPool"], 2);
  EXPECT_FALSE(result.contains("steps"));
}

TEST_F(InspectCommand, NeedsNoInputsUnlessItPlans) {
  OnnxBuilder m;
  m.output(m.node("Relu", {m.input("x", DType::F32)}));
  const std::string model = save(m);
  EXPECT_TRUE(infer_json({"inspect", model})["inputs"][0]["shape"].is_null());
  expect_error({"inspect", model, "--optimized"}, 1, "--shape");
  EXPECT_EQ(infer_json({"inspect", model, "--shape", "x=2x3"})["steps"].size(), 1);
}

TEST_F(InspectCommand, ShowsThePlan) {
  const json plan = infer_json({"inspect", digits, "--optimized"});
  for (const char* field : {"flops", "bytes_read", "bytes_written", "peak_activation_bytes"}) {
    EXPECT_GT(plan.at(field), 0) << field;
  }
  EXPECT_TRUE(plan["steps"].at(0).contains("name"));
  EXPECT_TRUE(plan["steps"].at(0).contains("op"));
  EXPECT_GT(infer_json({"inspect", digits, "--optimized", "--dim", "batch=4"})["flops"],
            plan["flops"]);
}

TEST_F(InspectCommand, ListsRewritesUnlessTheyAreOff) {
  EXPECT_THAT(infer_json({"inspect", digits, "--why"}).at("patches").dump(), HasSubstr("fuse-"));
  EXPECT_THAT(infer({"inspect", digits, "--why"}).out, HasSubstr("rewrites made:\n"));
  // The device still needs operators in the forms that its kernels take.
  const json plain = infer_json({"inspect", digits, "--why", "--no-optimize"});
  for (const std::string patch : plain.at("patches")) {
    EXPECT_THAT(patch, testing::StartsWith("prefer-"));
  }
}

TEST_F(InspectCommand, WritesGraphviz) {
  EXPECT_EQ(infer({"inspect", digits, "--dot", folder / "plan.dot"}).status, 0);
  EXPECT_THAT(read_file(folder / "plan.dot"), AllOf(HasSubstr("digraph"), HasSubstr("Conv")));
  expect_error({"inspect", digits, "--dot", folder / "absent/plan.dot"}, 1, "No such file");
}

TEST_F(InspectCommand, SetsTheGraphAsWrittenBesideThePlan) {
  EXPECT_THAT(infer({"inspect", digits, "--optimized"}).out,
              AllOf(ContainsRegex("as written +optimized"), ContainsRegex("Max +2 +-")));
  const json plan = infer_json({"inspect", digits, "--optimized"});
  EXPECT_EQ(plan["original"]["step_counts"]["Conv"], 2);
  EXPECT_GT(plan["original"]["bytes_written"], plan["bytes_written"]);
}

TEST_F(InspectCommand, WritesAPageOfAPart) {
  const json part = infer_json(
      {"inspect", sum_and_difference(), "--from", "a", "--to", "sum", "--html", folder / "a.html"});
  EXPECT_EQ(part["step_counts"], json({{"Add", 1}}));
  EXPECT_THAT(read_file(folder / "a.html"), AllOf(HasSubstr("<canvas"), HasSubstr("\"Add\"")));
  expect_error({"inspect", digits, "--to", "absent"}, 1, "\"absent\" is neither");
}

TEST_F(CompareCommand, ExitsWithThreeAndNamesATensorIfOutputsDiffer) {
  EXPECT_EQ(infer_json({"compare", digits, "--input", digit})["comparisons"][0]["matches"], true);
  // With no tolerance, rounding is a difference.
  const Outcome exact = infer({"compare", digits, "--input", digit, "--rtol", "0", "--atol", "0"});
  EXPECT_EQ(exact.status, 3);
  EXPECT_THAT(exact.out, AllOf(HasSubstr("the first tensor to differ"), HasSubstr("no patch")));
}

}  // namespace
}  // namespace infer::test
