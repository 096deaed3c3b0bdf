#include <gmock/gmock.h>

#include "infer/infer.h"
#include "support/expect.h"
#include "support/files.h"
#include "support/onnx_builder.h"
#include "support/tensors.h"

namespace infer::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using Kind = Error::Kind;

OnnxBuilder dense_layer(int ir_version = 8) {
  OnnxBuilder m(17, ir_version);
  m.input("x", DType::F32, {"batch", 2});
  m.input("w", DType::F32, {2, 1});
  m.weight("w", Tensor::copy(Floats{10, 1}, {2, 1}));
  m.node_into({"y"}, "Relu", {m.node("MatMul", {"x", "w"})});
  m.output("y", DType::F32, {"batch", 1});
  m.property("author", "nobody");
  return m;
}

NamedTensors two_rows() { return {{"x", Tensor::copy(Floats{1, 2, -3, 4}, {2, 2})}}; }

std::string error_loading(const OnnxBuilder& m) {
  return error_of([&] { Model::from_bytes(m.bytes()); });
}

TEST(Model, DescribesItself) {
  const Model model = Model::from_bytes(dense_layer().bytes(), {.threads = 3});
  EXPECT_THAT(model.inputs(),
              ElementsAre(Field(&Port::has_default, false), Field(&Port::has_default, true)));
  EXPECT_EQ(declared_shape(model.outputs().at(0)), "batch x 1");
  EXPECT_EQ(model.metadata().properties.at("author"), "nobody");
  EXPECT_THAT(model.device(), HasSubstr("3 threads"));
}

TEST(Model, TakesListedInitializersAsConstantsUpToIrVersionThree) {
  EXPECT_THAT(Model::from_bytes(dense_layer(3).bytes()).inputs(),
              ElementsAre(Field(&Port::name, "x")));
}

TEST(Model, NeedsNeitherItsFileNorItsBytesAfterLoading) {
  const TempFolder folder;
  std::vector<std::byte> bytes = dense_layer().bytes();
  const std::array models{Model::load(dense_layer().save(folder / "m.onnx")),
                          Model::from_bytes(bytes)};
  write_file(folder / "m.onnx", "");
  std::ranges::fill(bytes, std::byte{0});
  for (const Model& model : models) {
    EXPECT_THAT(elements<float>(Context(model).run(two_rows())["y"]), ElementsAre(12, 0));
  }
}

TEST(Model, RefusesFilesThatAreNotModels) {
  const TempFolder folder;
  const std::string whole = read_file(dense_layer().save(folder / "whole.onnx"));
  const auto error_for = [&](std::string_view contents) {
    return error_of([&] { Model::load(write_file(folder / "m.onnx", contents)); });
  };
  EXPECT_THAT(error_of([&] { Model::load(folder / "absent.onnx"); }),
              AllOf(HasSubstr("absent.onnx"), HasSubstr("No such file")));
  EXPECT_EQ(kind_of_error([&] { Model::load(folder.path()); }), Kind::Invalid);
  EXPECT_THAT(error_for(""), HasSubstr("empty"));
  EXPECT_THAT(error_for(whole.substr(0, whole.size() / 2)), HasSubstr("truncated"));
  EXPECT_THAT(error_for("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"),
              HasSubstr("Git LFS"));
  EXPECT_THAT(error_for("<!DOCTYPE html>\n<html>Not found</html>"), HasSubstr("HTML"));
}

TEST(Model, ListsEveryUnsupportedOperatorAtOnce) {
  OnnxBuilder m = dense_layer();
  m.output(m.node("Frobnicate", {m.node("Twiddle", {"y"})}));
  EXPECT_THAT(error_loading(m), AllOf(HasSubstr("Frobnicate"), HasSubstr("Twiddle")));
  EXPECT_EQ(kind_of_error([&] { Model::from_bytes(m.bytes()); }), Kind::Unsupported);
}

TEST(Model, RefusesBrokenGraphs) {
  OnnxBuilder cycle = dense_layer();
  cycle.node_into({"p"}, "Add", {"y", "q"});
  cycle.node_into({"q"}, "Neg", {"p"});
  cycle.output("q");
  EXPECT_THAT(error_loading(cycle), HasSubstr(R"(cycle: Neg "Neg_3" needs Add "Add_2" needs Neg)"));
  OnnxBuilder dangling = dense_layer();
  dangling.output(dangling.node("Neg", {"nowhere"}));
  EXPECT_THAT(error_loading(dangling), HasSubstr("\"nowhere\""));
  OnnxBuilder twice = dense_layer();
  twice.node_into({"y"}, "Neg", {"x"});
  EXPECT_THAT(error_loading(twice), HasSubstr("\"y\", which is already defined"));
}

TEST(Model, RunsNodesThatAreOutOfOrder) {
  OnnxBuilder m = dense_layer();
  m.output(m.node("Neg", {"later"}));
  m.node_into({"later"}, "Add", {"y", "y"});
  EXPECT_THAT(elements<float>(Context(Model::from_bytes(m.bytes())).run(two_rows()).at(1)),
              ElementsAre(-24, 0));
}

TEST(Model, RefusesOptionsThatCannotBeMet) {
  const auto error_with = [](const ModelOptions& options) {
    return error_of([&] { Model::from_bytes(dense_layer().bytes(), options); });
  };
  EXPECT_THAT(error_with({.device = "abacus"}), HasSubstr("no device \"abacus\""));
  EXPECT_THAT(error_with({.threads = -1}), HasSubstr("number of threads"));
  EXPECT_THAT(error_with({.threads = 1'000'000}), HasSubstr("number of threads"));
}

TEST(Model, ThrowsOnlyErrorWhateverByteOfItIsDamaged) {
  const std::string file = read_file(project_file("models/digits.onnx"));
  const auto whole = std::as_bytes(std::span(file));
  const NamedTensors inputs{{Model::from_bytes(whole).inputs()[0].name,
                             read_tensors(project_file("models/digit.npy")).at(0)}};
  int refused = 0;
  for (std::size_t at = 0; at < std::min<std::size_t>(whole.size(), 1200); ++at) {
    std::vector<std::byte> damaged(whole.begin(), whole.end());
    damaged[at] ^= std::byte(1 << at % 7);
    refused +=
        kind_of_error([&] {
          Context(Model::from_bytes(damaged, {.threads = 1, .memory_limit = 1 << 26})).run(inputs);
        }).has_value();
  }
  EXPECT_GT(refused, 100);
}

TEST(Report, CountsTheWorkOfEachStep) {
  const PlanReport report = profile(Model::from_bytes(dense_layer().bytes()), two_rows(), 0);
  ASSERT_THAT(report.steps, ElementsAre(Field(&StepReport::op, "MatMul")));
  EXPECT_EQ(report.steps[0].name, "MatMul_0");
  EXPECT_EQ(report.steps[0].result, "float32 2x1");
  EXPECT_EQ(report.flops, 2 * 2 * 2 + 2);
  EXPECT_EQ(report.bytes_written, 8);
  EXPECT_THAT(report.guards, testing::Contains("x.shape[0] - 1 > 0"));
}

}  // namespace
}  // namespace infer::test
