#include "core/schedule.h"

#include <gmock/gmock.h>

#include <numeric>
#include <random>

namespace infer::test {
namespace {

using Order = std::vector<int>;
using std::int64_t;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr int kTasks = 7;

/// Task `i` writes buffer `i`. The last buffer exists from the start.
Workload random_workload(std::mt19937& random) {
  Workload work;
  int stage = 0;
  for (int task = 0; task < kTasks; ++task) {
    if (random() % 12 == 0) ++stage;
    Task& added = work.tasks.emplace_back(Task{{kTasks}, {task}, stage});
    for (auto reads = task > 0 ? random() % 3 : 0; reads > 0; --reads) {
      added.reads.push_back(static_cast<int>(random() % task));
    }
    work.buffers.push_back({int64_t{1} << random() % 6, random() % 8 == 0});
  }
  work.buffers.push_back({1000});
  return work;
}

bool can_run(const Workload& work, const Order& order) {
  std::vector<bool> exists(kTasks + 1);
  exists[kTasks] = true;
  for (const int task : order) {
    if (!std::ranges::all_of(work.tasks[task].reads, [&](int b) { return exists[b]; })) {
      return false;
    }
    exists[task] = true;
  }
  return order.size() == kTasks && std::ranges::count(exists, false) == 0 &&
         std::ranges::is_sorted(order, {}, [&](int task) { return work.tasks[task].stage; });
}

/// By the definition: a buffer is live from its writer to its last reader.
int64_t plain_peak(const Workload& work, const Order& order) {
  int64_t peak = 0;
  for (auto now = order.begin(); now != order.end(); ++now) {
    int64_t live = work.buffers[*now].bytes;
    for (const int buffer : std::span(order.begin(), now)) {
      const auto reads = [&](int task) {
        return std::ranges::count(work.tasks[task].reads, buffer) > 0;
      };
      if (work.buffers[buffer].is_kept || std::any_of(now, order.end(), reads)) {
        live += work.buffers[buffer].bytes;
      }
    }
    peak = std::max(peak, live);
  }
  return peak;
}

TEST(Schedule, IsValidNeverWorseThanTheGivenOrderAndNearlyAlwaysTheBest) {
  constexpr int kRounds = 200;
  std::mt19937 random(1);
  int optimal = 0;
  int optimal_as_given = 0;
  for (int round = 0; round < kRounds; ++round) {
    const Workload work = random_workload(random);
    const Order chosen = least_memory_order(work);
    ASSERT_TRUE(can_run(work, chosen));
    ASSERT_EQ(peak_bytes(work, chosen), plain_peak(work, chosen));

    Order order(kTasks);
    std::iota(order.begin(), order.end(), 0);
    const int64_t as_given = plain_peak(work, order);
    int64_t best = as_given;
    while (std::ranges::next_permutation(order).found) {
      if (can_run(work, order)) best = std::min(best, plain_peak(work, order));
    }
    ASSERT_LE(peak_bytes(work, chosen), as_given);
    optimal += peak_bytes(work, chosen) == best;
    optimal_as_given += as_given == best;
  }
  EXPECT_GE(optimal, kRounds * 3 / 4) << "as given: " << optimal_as_given;
  EXPECT_LT(optimal_as_given, optimal);
}

TEST(Schedule, ComputesTheHungrierOperandFirst) {
  const Workload work{{{{}, {0}}, {{}, {1}}, {{1}, {2}}, {{0, 2}, {3}}}, {{50}, {100}, {1}, {1}}};
  EXPECT_THAT(least_memory_order(work), ElementsAre(1, 2, 0, 3));
}

TEST(FlushLists, FreeEachBufferAfterItsLastUseUnlessItIsKeptOrWasGiven) {
  // Buffer 0 is given, 2 is never read, and 3 is kept.
  const Workload work{{{{0}, {1, 2}}, {{1}, {3}}, {{1, 1, 3, 0}, {4}}},
                      {{1}, {1}, {1}, {1, true}, {1}}};
  EXPECT_THAT(flush_lists(work, Order{0, 1, 2}),
              ElementsAre(ElementsAre(2), IsEmpty(), ElementsAre(1, 4)));
}

}  // namespace
}  // namespace infer::test
