#include "core/schedule.h"

#include <gmock/gmock.h>

#include <numeric>
#include <random>
#include <set>
#include <unordered_map>

namespace infer::test {
namespace {

using Order = std::vector<int>;
using std::int64_t;
using testing::ElementsAre;
using testing::IsEmpty;

/// Task `i` mostly writes buffer `i`, but some fill a part of an earlier task's buffer, and some
/// wait for a task whose buffer they do not read.
Workload random_workload(std::mt19937& random, int tasks) {
  Workload work;
  std::vector<int> written;
  for (int stage = 0, task = 0; task < tasks; ++task) {
    if (random() % 12 == 0) ++stage;
    std::set<int> buffers{written.emplace_back(random() % 6 == 0 ? random() % (task + 1) : task)};
    std::set<int> after;
    for (auto links = task > 0 ? random() % 3 : 0; links > 0; --links) {
      const int earlier = *after.insert(static_cast<int>(random() % task)).first;
      if (random() % 5 > 0) buffers.insert(written[earlier]);
    }
    work.tasks.push_back({{buffers.begin(), buffers.end()}, {after.begin(), after.end()}, stage});
    work.buffers.push_back({int64_t{1} << random() % 6, random() % 8 == 0});
  }
  return work;
}

bool can_run_next(const Workload& work, const std::vector<bool>& is_done, int task) {
  for (int other = 0; other < std::ssize(work.tasks); ++other) {
    const bool is_before = work.tasks[other].stage < work.tasks[task].stage ||
                           std::ranges::count(work.tasks[task].after, other) > 0;
    if (is_before && !is_done[other]) return false;
  }
  return !is_done[task];
}

/// By the definition: a buffer is live from its first task to its last.
int64_t live_during(const Workload& work, const std::vector<bool>& is_done, int now) {
  std::vector<bool> has_begun(work.buffers.size());
  std::vector<bool> is_needed(work.buffers.size());
  for (int task = 0; task < std::ssize(work.tasks); ++task) {
    for (const int buffer : work.tasks[task].buffers) {
      if (is_done[task] || task == now) has_begun[buffer] = true;
      if (!is_done[task] || work.buffers[buffer].is_kept) is_needed[buffer] = true;
    }
  }
  int64_t live = 0;
  for (size_t buffer = 0; buffer < work.buffers.size(); ++buffer) {
    if (has_begun[buffer] && is_needed[buffer]) live += work.buffers[buffer].bytes;
  }
  return live;
}

int64_t checked_peak(const Workload& work, const Order& order) {
  EXPECT_EQ(order.size(), work.tasks.size());
  std::vector<bool> is_done(order.size());
  int64_t peak = 0;
  for (const int task : order) {
    EXPECT_TRUE(can_run_next(work, is_done, task));
    peak = std::max(peak, live_during(work, is_done, task));
    is_done[task] = true;
  }
  EXPECT_EQ(peak_bytes(work, order), peak);
  return peak;
}

/// Tries every task in every position, and remembers the best ending for each set of tasks.
int64_t least_peak(const Workload& work, std::vector<bool> is_done,
                   std::unordered_map<std::vector<bool>, int64_t>& known) {
  if (std::ranges::count(is_done, false) == 0) return 0;
  if (known.contains(is_done)) return known.at(is_done);
  int64_t best = INT64_MAX;
  for (int task = 0; task < std::ssize(is_done); ++task) {
    if (!can_run_next(work, is_done, task)) continue;
    const int64_t live = live_during(work, is_done, task);
    is_done[task] = true;
    best = std::min(best, std::max(live, least_peak(work, is_done, known)));
    is_done[task] = false;
  }
  return known[is_done] = best;
}

Order as_given(const Workload& work) {
  Order order(work.tasks.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

TEST(Schedule, IsAsGoodAsAnExhaustiveSearchOnSmallGraphs) {
  std::mt19937 random(1);
  int improved = 0;
  for (int round = 0; round < 30 * kTasksOrderedExactly; ++round) {
    const Workload work = random_workload(random, 1 + round % kTasksOrderedExactly);
    std::unordered_map<std::vector<bool>, int64_t> known;
    const int64_t best = least_peak(work, std::vector<bool>(work.tasks.size()), known);
    ASSERT_EQ(checked_peak(work, least_memory_order(work)), best) << round;
    improved += best < checked_peak(work, as_given(work));
  }
  EXPECT_GT(improved, 100);
}

TEST(Schedule, IsValidAndNeverWorseThanTheGivenOrderOnLargerGraphs) {
  std::mt19937 random(2);
  for (int tasks = kTasksOrderedExactly; tasks < 100; ++tasks) {
    const Workload work = random_workload(random, tasks);
    ASSERT_LE(checked_peak(work, least_memory_order(work)), checked_peak(work, as_given(work)));
  }
}

TEST(Schedule, ComputesTheHungrierOperandFirstUnlessItMustWait) {
  Workload work{{{{0}}, {{1}}, {{1, 2}, {1}}, {{0, 2, 3}, {0, 2}}}, {{50}, {100}, {1}, {1}}};
  EXPECT_THAT(least_memory_order(work), ElementsAre(1, 2, 0, 3));
  work.tasks[1].after = {0};
  EXPECT_THAT(least_memory_order(work), ElementsAre(0, 1, 2, 3));
}

TEST(Schedule, ShrinksEachBranchOfAWideFanBeforeStartingTheNext) {
  constexpr int kBranches = 50000;
  Workload work;
  Task sink;
  for (int task = 0; task < 2 * kBranches; ++task) {
    const int source = task - kBranches;
    work.tasks.push_back(source < 0 ? Task{{task}} : Task{{source, task}, {source}});
    work.buffers.push_back({source < 0 ? kBranches : 1});
    if (source >= 0) sink.after.push_back(sink.buffers.emplace_back(task));
  }
  work.tasks.push_back(sink);
  EXPECT_EQ(peak_bytes(work, least_memory_order(work)), 2 * kBranches);
}

TEST(Schedule, FollowsRanksAsFarAsDependenciesAndStagesAllow) {
  const Workload work{{{.rank = 3}, {.rank = 2}, {.after = {0}, .rank = 1}, {.stage = 1}}};
  EXPECT_THAT(order_by_rank(work), ElementsAre(1, 0, 2, 3));
}

TEST(FlushLists, FreeEachResultOfATaskAfterItsOwnLastUseUnlessItIsKept) {
  // Buffer 1 is never read, and 2 is kept.
  const Workload work{{{{0, 1}}, {{0, 2}, {0}}, {{0, 2, 3}, {0, 1}}}, {{1}, {1}, {1, true}, {1}}};
  EXPECT_THAT(flush_lists(work, Order{0, 1, 2}),
              ElementsAre(ElementsAre(1), IsEmpty(), ElementsAre(0, 3)));
}

}  // namespace
}  // namespace infer::test
