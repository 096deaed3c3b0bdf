#include "backends/cpu/threads.h"

#include <gmock/gmock.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <cfloat>
#include <latch>
#include <thread>

#include "core/job.h"
#include "core/limits.h"
#include "core/machine.h"
#include "support/expect.h"

namespace infer::test {
namespace {

using cpu::Threads;
using testing::Each;
using testing::HasSubstr;

bool runs_each_task_once(int threads, int64_t tasks) {
  std::vector<std::atomic<int>> runs(tasks);
  std::vector<std::atomic<bool>> is_busy(threads);
  Threads(threads).for_each(tasks, [&](int64_t task, int worker) {
    // Workers have scratch memory by their number, so no two may share one.
    if (!is_busy.at(worker).exchange(true)) ++runs.at(task);
    is_busy[worker] = false;
  });
  return std::ranges::all_of(runs, [](const auto& count) { return count == 1; });
}

/// Makes each of `count` threads run `work`, by holding each until all have come.
void on_each_thread(int count, const std::function<void(int worker)>& work) {
  std::latch all_here(count);
  Threads(count).for_each(count, [&](int64_t, int worker) {
    all_here.arrive_and_wait();
    work(worker);
  });
}

TEST(Threads, RunEachTaskOnce) {
  for (int round = 0; round < 20; ++round) {
    for (const int threads : {1, 7, 2, 3}) {
      for (const int64_t tasks : {0, 1, 2, 5, 1000}) {
        EXPECT_TRUE(runs_each_task_once(threads, tasks));
      }
    }
  }
}

TEST(Threads, CoverAllItemsWithRanges) {
  for (const int64_t cost : {0, 1, 100, 1'000'000}) {
    std::vector<int> visits(20'001);
    Threads(3).for_ranges(std::ssize(visits), cost, [&](int64_t first, int64_t last, int) {
      for (int64_t item = first; item < last; ++item) ++visits.at(item);
    });
    EXPECT_THAT(visits, Each(1));
  }
}

TEST(Threads, WakeHelpersThatHaveGoneToSleep) {
  for (int round = 0; round < 3; ++round) {
    std::vector<int> visits(4);
    on_each_thread(4, [&](int worker) { ++visits[worker]; });
    EXPECT_THAT(visits, Each(1));
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

TEST(Threads, PassOnAnErrorFromAnyWorkerAndKeepWorking) {
  for (int culprit = 0; culprit < 3; ++culprit) {
    const auto work = [&](int worker) {
      if (worker == culprit) fail("from ", worker);
    };
    EXPECT_EQ(error_of([&] { on_each_thread(3, work); }), cat("from ", culprit));
    EXPECT_TRUE(runs_each_task_once(3, 100));
  }
}

TEST(Threads, AllowATaskToStartTasks) {
  on_each_thread(3, [](int) { EXPECT_TRUE(runs_each_task_once(3, 50)); });
}

TEST(Threads, ServeManyCallersAtOnce) {
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 6; ++caller) {
    callers.emplace_back([caller] {
      for (int round = 0; round < 300; ++round) EXPECT_TRUE(runs_each_task_once(1 + caller, 40));
    });
  }
}

TEST(Threads, DivideTheCoresAmongJobs) {
  std::latch all_started(2);
  std::latch all_done(2);
  const auto count_workers = [&] {
    const Job job(Job::heap());
    all_started.arrive_and_wait();
    std::atomic<int> highest = 0;
    Threads(limits::kThreads).for_each(limits::kThreads, [&](int64_t, int worker) {
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      if (worker > highest) highest = worker;
    });
    all_done.arrive_and_wait();
    EXPECT_LT(highest, std::max(usable_cores() / 2, 1));
  };
  const std::jthread other(count_workers);
  count_workers();
}

TEST(Threads, StopWhenTheJobIsCancelled) {
  for (const int threads : {1, 3}) {
    Cancellation cancellation;
    const Job job(Job::heap(), &cancellation);
    std::atomic<int64_t> done = 0;
    const auto work = [&](int64_t, int) {
      cancellation.request();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      ++done;
    };
    EXPECT_THAT(error_of([&] { Threads(threads).for_each(100'000, work); }),
                HasSubstr("cancelled"));
    EXPECT_LT(done, 100'000);
  }
}

TEST(Threads, WorkInAForkedChild) {
  on_each_thread(3, [](int) {});
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    std::atomic<int> visits = 0;
    on_each_thread(3, [&](int) { ++visits; });
    _exit(visits);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_TRUE(testing::ExitedWithCode(3)(status));
}

TEST(Threads, ComputeInTheirOwnFloatModeAndRestoreTheCallers) {
  volatile float least_normal = FLT_MIN;
  volatile float one = 1;
  std::fesetround(FE_UPWARD);
  on_each_thread(2, [&](int) {
    EXPECT_EQ(std::bit_cast<int>(least_normal / 4), 0);
    EXPECT_EQ(one + least_normal, 1);
  });
  error_of([] { on_each_thread(2, [](int) { fail("on the way out"); }); });
  const volatile float rounded = one + least_normal;
  const volatile float denormal = least_normal / 4;
  std::fesetround(FE_TONEAREST);
  EXPECT_GT(float{rounded}, 1);
  EXPECT_GT(float{denormal}, 0);
}

TEST(Threads, DefaultToNoMoreThanTheAffinityMaskAllows) {
  std::jthread([] {
    cpu_set_t one_core;
    CPU_ZERO(&one_core);
    CPU_SET(sched_getcpu(), &one_core);
    ASSERT_EQ(sched_setaffinity(0, sizeof one_core, &one_core), 0);
    EXPECT_EQ(usable_cores(), 1);
  });
}

}  // namespace
}  // namespace infer::test
