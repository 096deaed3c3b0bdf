// The heap and the weight store.

#include <gmock/gmock.h>

#include <cstring>
#include <random>
#include <thread>

#include "core/heap.h"
#include "core/job.h"
#include "core/symbols.h"
#include "core/weight_store.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/views.h"
#include "runtime/engine.h"
#include "support/expect.h"
#include "support/graphs.h"

namespace infer::test {
namespace {

constexpr size_t kMegabyte = 1 << 20;

TEST(Heap, EnforcesItsLimitExactly) {
  const auto heap = Heap::create(1000);
  auto most = heap->allocate(999);
  EXPECT_EQ(kind_of_error([&] { heap->allocate(2); }), Error::Kind::OutOfMemory);
  EXPECT_EQ(kind_of_error([&] { heap->allocate(SIZE_MAX); }), Error::Kind::OutOfMemory);
  const auto rest = heap->allocate(1);
  most.reset();
  EXPECT_EQ(heap->bytes_in_use(), 1);
}

TEST(Heap, IsNotChargedForWhatTheSystemRefuses) {
  const auto heap = Heap::create(SIZE_MAX);
  EXPECT_EQ(kind_of_error([&] { heap->allocate(size_t{1} << 59); }), Error::Kind::OutOfMemory);
  EXPECT_EQ(heap->bytes_in_use(), 0);
}

#if !defined(__SANITIZE_ADDRESS__)  // Which turns the pool off.
TEST(Heap, JoinsFreedNeighboursAndReusesThem) {
  const auto heap = Heap::create();
  std::array blocks{heap->allocate(kMegabyte), heap->allocate(kMegabyte), heap->allocate(kMegabyte),
                    heap->allocate(kMegabyte)};
  const void* const first = blocks[0].get();
  for (const int freed : {0, 2, 1}) blocks[freed].reset();
  EXPECT_EQ(heap->allocate(3 * kMegabyte).get(), first);
}
#endif

TEST(Heap, KeepsLiveBlocksIntactWhileOtherThreadsAllocateAndTrim) {
  const auto heap = Heap::create();
  std::vector<std::jthread> threads;
  for (unsigned seed = 0; seed < 3; ++seed) {
    threads.emplace_back([&, seed] {
      const Job job(*heap);
      std::mt19937 random(seed);
      Tensors live(8, Tensor::zeros(DType::U8, {0}));
      for (int round = 0; round < 100; ++round) {
        Tensor& tensor = live[random() % live.size()];
        const auto mark = [&] { return static_cast<uint8_t>(tensor.size() | 1); };
        ASSERT_EQ(std::ranges::count(tensor.values<uint8_t>(), mark()), tensor.size());
        tensor =
            Tensor::uninitialized(DType::U8, {int64_t(random() % (3 * kMegabyte) >> round % 6)});
        ASSERT_EQ(std::bit_cast<uintptr_t>(tensor.data()) % Heap::kAlignment, 0);
        std::ranges::fill(tensor.mutable_values<uint8_t>(), mark());
        if (round % 10 == 0) heap->trim();
      }
    });
  }
  threads.clear();
  EXPECT_EQ(heap->bytes_in_use(), 0);
}

TEST(Job, ChargesTensorsToTheInnermostHeap) {
  const std::array heaps{Heap::create(), Heap::create()};
  const Job outer(*heaps[0]);
  const Tensor inside = [&] {
    const Job inner(*heaps[1]);
    return Tensor::zeros(DType::U8, {5});
  }();
  const Tensor outside = Tensor::zeros(DType::U8, {7});
  EXPECT_EQ(heaps[0]->bytes_in_use(), 7);
  EXPECT_EQ(heaps[1]->bytes_in_use(), 5);
}

class WeightStoreTest : public testing::Test {
 protected:
  std::shared_ptr<Heap> heap = Heap::create();
  Job job{*heap};
  WeightStore store;
};

TEST_F(WeightStoreTest, HoldsEqualWeightsOnceAndTellsApartAnyThatDiffer) {
  const Tensor values = random_floats({50'000});
  const Constant first = store.add(values.clone());
  EXPECT_EQ(store.add(values.reshaped({5, 10, 1000}).clone()).weight, first.weight);
  EXPECT_NE(store.add(with_element(values, 12'345, 0)).weight, first.weight);
  EXPECT_NE(store.add(Tensor::scalar(0.0F)).weight, store.add(Tensor::scalar(-0.0F)).weight);
  EXPECT_NE(store.add(Tensor::scalar(0.0F)).weight, store.add(Tensor::scalar(0)).weight);
}

/// Keeps the negatives of the values.
struct Negated final : WeightForm {
  Negated(const Tensor& values, bool lossless) : negatives(negate(values)), is_exact(lossless) {}
  static Tensor negate(const Tensor& values) {
    Tensor result = values.clone();
    for (float& value : result.mutable_values<float>()) value = -value;
    return result;
  }
  bool is_lossless() const override { return is_exact; }
  void restore(const Tensor& values) const override { values.assign(negate(negatives)); }

  Tensor negatives;
  bool is_exact;
};

TEST_F(WeightStoreTest, LetsOnlyALosslessFormOfTheWholeReplaceTheValues) {
  const Constant whole = store.add(random_floats({10, 10}));
  Constant half = whole;
  half.view.shape[0] = 5;
  Constant transposed = whole;
  transposed.view.strides = {1, 10};

  whole.form<Negated>("lossy", false);
  half.form<Negated>("exact", true);
  EXPECT_EQ(heap->bytes_in_use(), 400 + 400 + 200);
  const auto form = transposed.form<Negated>("exact", true);
  EXPECT_EQ(heap->bytes_in_use(), 400 + 200 + 400);
  EXPECT_EQ(transposed.form<Negated>("exact", true), form);
  EXPECT_TRUE(have_same_bits(whole.values(), random_floats({10, 10})));
}

TEST_F(WeightStoreTest, FoldsALargeConstantOnceAndOnlyWhenItIsRead) {
  const Constant input = store.add(random_floats({10'000}));
  const auto negated = [&] {
    Symbols symbols;
    Graph graph(symbols, store);
    const Value x = graph.add_constant(input);
    return store.fold(Elementwise{Fn::Neg}, {&x, 1}, {{DType::F32, x.shape()}})[0];
  };
  const Constant result = negated();
  EXPECT_EQ(negated(), result);
  EXPECT_EQ(heap->bytes_in_use(), 40'000);
  EXPECT_TRUE(have_same_bits(result.values(), Negated::negate(input.values())));
}

TEST_F(WeightStoreTest, DropsWhatNothingRefersTo) {
  const Constant kept = store.add(random_floats({10}));
  store.add(random_floats({20}));
  store.drop_unused();
  EXPECT_EQ(heap->bytes_in_use(), 40);
}

TEST(Weights, ServeALaterPlanInAnotherFormAfterPackingReplacedThem) {
  for (const DType precision : {DType::F32, DType::F16, DType::BF16}) {
    const Tensor matrix = random_floats({70, 70}).cast(precision).cast(DType::F32);
    const auto by_length = [&](Inputs x) {
      const Value w = constant(x[0], matrix);
      if (ask_equal(x[0].size(0), 2)) return matmul(x[0], w);
      if (ask_equal(x[0].size(0), 3)) return matmul(x[0], transpose_matrices(w));
      return x[0] + gather(w, cast(slice(x[0], 1, 0, 1) * 69, DType::I64), 0);
    };
    Runner runner(by_length, {random_floats({2, 70})});
    for (const int64_t rows : {2, 3, 4, 2}) {
      const Tensors inputs{random_floats({rows, 70})};
      EXPECT_TRUE(are_close(runner.run(inputs), reference(by_length, inputs)));
    }
  }
}

}  // namespace
}  // namespace infer::test
