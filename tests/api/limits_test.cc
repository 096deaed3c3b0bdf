#include <gtest/gtest.h>

#include "core/error.h"
#include "core/heap.h"
#include "core/machine.h"
#include "support/files.h"
#include "support/onnx_text.h"

namespace infer::test {
namespace {

using Kind = Error::Kind;
using testing::HasSubstr;

constexpr size_t kMegabyte = 1 << 20;

TEST(AvailableMemory, IsTheLeastThatTheSystemAndEachCgroupHaveLeft) {
  const TempFolder root;
  write_file(root / "proc/meminfo", "MemTotal: 90 kB\nMemAvailable: 50 kB\nSwapFree: 1 kB\n");
  EXPECT_EQ(available_memory(root.path()), 51 * 1024);

  write_file(root / "proc/self/cgroup", "0::/outer/inner\n");
  const std::filesystem::path outer = root / "sys/fs/cgroup/outer";
  write_file(outer / "inner/memory.max", "max\n");
  write_file(outer / "inner/memory.current", "10\n");
  write_file(outer / "memory.max", "9000\n");
  write_file(outer / "memory.current", "8000\n");
  write_file(outer / "memory.stat", "anon 7000\ninactive_file 600\nactive_file 400\n");
  EXPECT_EQ(available_memory(root.path()), 2000);

  write_file(root / "proc/self/cgroup", "3:cpu:/\n2:memory:/old\n");
  write_file(root / "sys/fs/cgroup/memory/old/memory.limit_in_bytes", "500\n");
  write_file(root / "sys/fs/cgroup/memory/old/memory.usage_in_bytes", "600\n");
  EXPECT_EQ(available_memory(root.path()), 0);
}

TEST(MemoryLimit, NeverExceedsWhatTheSystemHasLeft) {
  const auto heap = Heap::create(size_t{1} << 50);
  // No page of these is touched, so the system would grant any number of them.
  const size_t most_of_it = available_memory() / 4 * 3;
  const auto first = heap->allocate(most_of_it);
  EXPECT_THAT(error_of([&] { heap->allocate(most_of_it); }), HasSubstr("the system has room for"));
  EXPECT_EQ(heap->bytes_in_use(), most_of_it);
}

TEST(MemoryLimit, CoversTheCharactersOfStrings) {
  const Tensor text = row<std::string>({std::string(100'000, 'a')});
  for (const std::string nodes :
       {"y = Tile(x, many)", "y = Gather(x, zeros)", "y = GatherElements(x, zeros)",
        "a = Tile(blank, many) y = StringConcat(a, x)",
        "y = Loop<body = b (int64 i, bool go, v) => (go, w) { w = StringConcat(v, v) }>(n, , x)"}) {
    const Model model = model_from_text(
        R"(g (string[1] x) => (y) <int64[1] many = {99}, int64 n = {10}, string[1] blank = {""}> {
             zeros = ConstantOfShape<value = int64[1] {0}>(many) )" +
            nodes + "}",
        {.memory_limit = kMegabyte});
    EXPECT_EQ(kind_of_error([&] { Context(model).run({{"x", text}}); }), Kind::OutOfMemory)
        << nodes;
    EXPECT_LT(model.statistics().bytes_in_use, 10'000) << nodes;
    EXPECT_GT(Context(model).run({{"x", row<std::string>({"a"})}}).at(0).size(), 0);
  }
}

/// A model of many small nodes.
std::string long_chain() {
  std::string text = "g (float[1] v0) => (v9000) {";
  for (int index = 0; index < 9000; ++index) text += cat(" v", index + 1, " = Neg(v", index, ")");
  return text + "}";
}

TEST(MemoryLimit, CoversTheParsedFile) {
  EXPECT_EQ(kind_of_error([] { model_from_text(long_chain(), {.memory_limit = kMegabyte}); }),
            Kind::OutOfMemory);
  EXPECT_EQ(model_from_text(long_chain()).statistics().bytes_in_use, 0);
}

TEST(MemoryLimit, StopsASmallFileFromBecomingAHugeGraph) {
  std::string text = "g (float[1] x) => (y) { y = local.f11(x) }";
  for (int depth = 0; depth <= 11; ++depth) {
    const std::string inner = cat("local.f", depth - 1);
    text += cat(R"(<domain: "local", opset_import: ["": 21, "local": 1]> f)", depth, "(a) => (c) {",
                depth == 0 ? cat("c = Sum(", join(std::vector(70, 'a'), ","), ")")
                           : cat("b = ", inner, "(a) c = ", inner, "(b)"),
                "}");
  }
  const Model model = model_from_text(text, {.memory_limit = 64 * kMegabyte});
  EXPECT_THAT(error_of([&] { model.prepare({}); }), HasSubstr("nodes: out of memory"));
}

TEST(Limits, RefuseMoreAxesThanATensorCanHave) {
  EXPECT_THAT(
      error_of_text("g (float[2] x, int64[n] axes) => (y) { y = ReduceSum(x, axes) }",
                    {{"x", row<float>({1, 2})}, {"axes", Tensor::zeros(DType::I64, {4096})}}),
      HasSubstr("too many axes"));
}

TEST(Cancellation, EndsALoadOrAPreparationAtItsTimeout) {
  constexpr std::chrono::nanoseconds kNoTime(1);
  EXPECT_EQ(kind_of_error([&] { model_from_text(long_chain(), {.load_timeout = kNoTime}); }),
            Kind::Cancelled);
  Context context(model_from_text(long_chain(), {.load_timeout = std::chrono::hours(1)}));
  EXPECT_EQ(kind_of_error([&] { context.prepare({}, {.timeout = kNoTime}); }), Kind::Cancelled);
  context.prepare({});
  EXPECT_TRUE(context.is_cached({}));
}

}  // namespace
}  // namespace infer::test
