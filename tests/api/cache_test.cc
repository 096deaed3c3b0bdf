#include <thread>

#include "support/onnx_text.h"
#include "support/tensors.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Its table of positions, of 4 KB for each row, depends on sizes alone.
constexpr auto kPositions = R"(
  g (float[n, 1024] x, float[1] bias) => (float[n, 1024] y, float[1] z) {
    zero = Constant<value = int64 {0}>()
    one = Constant<value = int64 {1}>()
    size = Size(x)
    numbers = Range(zero, size, one)
    flat = Cast<to = 1>(numbers)
    shape = Shape(x)
    table = Reshape(flat, shape)
    shifted = Add(x, bias)
    y = Add(shifted, table)
    z = Neg(bias)
  })";
constexpr size_t kRowBytes = 4096;

InputShapes rows(int64_t count) { return {{"x", {count, 1024}}}; }

void run_rows(Context& context, int64_t count) {
  const NamedTensors inputs{{"x", Tensor::zeros(DType::F32, {count, 1024})}, {"bias", row({2.F})}};
  ASSERT_EQ(context.run(inputs)["y"].values<float>().back(), float(count * 1024 + 1));
}

TEST(ModelCache, CountsHitsAndMisses) {
  const Model model = model_from_text(kPositions);
  Context context(model);
  for (const int64_t count : {5, 5, 9, 5, 9, 7}) run_rows(context, count);
  EXPECT_EQ(model.statistics().cache_hits, 3);
  EXPECT_EQ(model.statistics().cache_misses, 3);
}

TEST(ModelCache, KeepsWhatDependsOnSizesOnlyFromTheSecondUse) {
  const Model model = model_from_text(kPositions);
  const auto held_after = [&](int64_t count) {
    Context context(model);
    run_rows(context, count);
    context.release_memory();
    return model.statistics();
  };
  const ModelStatistics first = held_after(100);
  EXPECT_LT(first.bytes_in_use, kRowBytes);
  const ModelStatistics second = held_after(100);
  EXPECT_EQ(second.bytes_in_use - first.bytes_in_use, 100 * kRowBytes);
  EXPECT_EQ(second.cache_bytes - first.cache_bytes, 100 * kRowBytes);
  EXPECT_EQ(held_after(100).bytes_in_use, second.bytes_in_use);
}

TEST(ModelCache, StaysWithinItsLimitAndDropsTheLeastRecentlyUsed) {
  constexpr size_t kLimit = 200 * kRowBytes;
  const Model model = model_from_text(kPositions, {.cache_limit = kLimit});
  Context context(model);
  for (int64_t count = 3; count < 40; ++count) {
    for (const int64_t size : {count, count, int64_t{2}}) run_rows(context, size);
    ASSERT_LE(model.statistics().cache_bytes, kLimit);
  }
  EXPECT_TRUE(model.is_cached(rows(2)));
  EXPECT_TRUE(model.is_cached(rows(39)));
  EXPECT_FALSE(model.is_cached(rows(3)));

  // A table that is larger than the cache pushes nothing out.
  for (int round = 0; round < 3; ++round) run_rows(context, 300);
  EXPECT_TRUE(model.is_cached(rows(2)));
  EXPECT_LE(model.statistics().cache_bytes, kLimit);
}

TEST(ModelCache, KeepsEverythingWhenUnbounded) {
  const Model model = model_from_text(kPositions, {.cache_limit = ModelOptions::kUnbounded});
  for (int64_t count = 2000; count < 2010; ++count) model.prepare(rows(count));
  EXPECT_GT(model.statistics().cache_bytes, size_t{64} << 20);
  EXPECT_TRUE(model.is_cached(rows(2000)));
}

TEST(ModelCache, PreparesAsksAndEvicts) {
  const Model model = model_from_text(kPositions);
  EXPECT_FALSE(model.is_cached(rows(8)));
  model.prepare(rows(8));
  EXPECT_TRUE(model.is_cached(rows(8)));
  EXPECT_FALSE(model.is_cached(rows(9)));
  EXPECT_FALSE(model.is_cached(rows(8), {"z"}));

  Context context(model);
  run_rows(context, 8);
  run_rows(context, 9);
  EXPECT_EQ(model.statistics().cache_hits, 1);
  EXPECT_TRUE(model.evict(rows(8)));
  EXPECT_FALSE(model.evict(rows(8)));
  EXPECT_TRUE(model.is_cached(rows(9)));
  run_rows(context, 8);
  EXPECT_EQ(model.statistics().cache_misses, 2);
  EXPECT_EQ(model.statistics().plans_built, 1);
}

TEST(ModelCache, GivesMemoryBack) {
  const Model model = model_from_text(kPositions);
  Context context(model);
  for (int round = 0; round < 2; ++round) {
    for (const int64_t count : {50, 60, 50, 60}) run_rows(context, count);
    EXPECT_GT(model.statistics().bytes_in_use, 110 * kRowBytes);
    context.release_memory();
    model.release_memory();
    EXPECT_EQ(model.statistics().cache_bytes, 0);
    EXPECT_LT(model.statistics().bytes_in_use, kRowBytes);
  }
}

TEST(ModelCache, PreparesAModelWhoseSizesDependOnData) {
  const Model model =
      model_from_text("g (float[n] x, int64[1] times) => (float[m] y) { y = Tile(x, times) }");
  model.prepare({{"x", {2}}});
  EXPECT_TRUE(model.is_cached({{"x", {2}}}));
  const NamedTensors inputs{{"x", row({1.F, 2.F})}, {"times", row<int64_t>({2})}};
  EXPECT_THAT(elements<float>(Context(model).run(inputs)["y"]), ElementsAre(1, 2, 1, 2));
  EXPECT_EQ(model.statistics().plans_built, 1);
}

TEST(ModelCache, NamesWhatIsWrongWithTheShapes) {
  const Model model = model_from_text(kPositions);
  const auto error = [&](const InputShapes& shapes) {
    return error_of([&] { model.prepare(shapes); });
  };
  EXPECT_THAT(error({}), HasSubstr("\"x\" (float32, n x 1024) is missing"));
  EXPECT_THAT(error({{"w", {1}}}), HasSubstr("no input \"w\""));
  EXPECT_THAT(error({{"x", {2, 3}}}), HasSubstr("has shape 2x3"));
  EXPECT_THAT(error(rows(-2)), HasSubstr("negative"));
  EXPECT_THAT(error(rows(int64_t{1} << 40)), HasSubstr("out of memory"));
}

TEST(ModelCache, MayBeEmptiedWhileOtherThreadsRun) {
  const Model model = model_from_text(kPositions, {.cache_limit = 40 * kRowBytes});
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 3; ++thread) {
    threads.emplace_back([&] {
      Context context(model);
      for (int round = 0; round < 300; ++round) run_rows(context, 1 + round / 2 % 7);
    });
  }
  for (int round = 0; round < 50; ++round) {
    model.prepare(rows(3));
    model.evict(rows(2));
    model.release_memory();
  }
}

}  // namespace
}  // namespace infer::test
