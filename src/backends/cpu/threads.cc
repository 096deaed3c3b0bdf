#include "backends/cpu/threads.h"

#include <hwy/cache_control.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <system_error>
#include <thread>

#include "backends/cpu/float_mode.h"
#include "core/job.h"
#include "core/limits.h"

namespace infer::cpu {
namespace {

using std::uint32_t;
using std::uint64_t;
using Call = void (*)(const void*, int64_t, int);

constexpr size_t kCacheLine = 64;
/// Long enough to bridge the gap between steps and between back-to-back calls, and short enough
/// that an idle model uses no CPU.
constexpr auto kSpinTime = std::chrono::microseconds(200);

thread_local bool in_task = false;

/// Marks this thread as running tasks.
class TaskScope {
 public:
  TaskScope() : was_in_task_(std::exchange(in_task, true)) {}
  TaskScope(const TaskScope&) = delete;
  TaskScope& operator=(const TaskScope&) = delete;
  ~TaskScope() { in_task = was_in_task_; }

 private:
  KernelFloatMode mode_;
  bool was_in_task_;
};

/// The tasks that one worker has left. It takes from the front, and thieves from the back.
class alignas(kCacheLine) TaskRange {
 public:
  void assign(uint64_t first, uint64_t last) {
    bounds_.store(last << 32 | first, std::memory_order_relaxed);
  }

  /// -1 when there are none.
  int64_t take(bool from_front) {
    uint64_t bounds = bounds_.load(std::memory_order_relaxed);
    while (uint32_t(bounds) < bounds >> 32) {
      const uint64_t rest = from_front ? bounds + 1 : bounds - (uint64_t{1} << 32);
      if (bounds_.compare_exchange_weak(bounds, rest, std::memory_order_relaxed)) {
        return from_front ? uint32_t(bounds) : uint32_t(rest >> 32);
      }
    }
    return -1;
  }

 private:
  std::atomic<uint64_t> bounds_ = 0;
};

/// The caller opens a round, works on it too, and then waits only for the helpers that joined. So a
/// helper that is asleep, or has lost its core, delays nothing.
class Pool {
 public:
  /// Returns false, having done nothing, if another thread is using the pool.
  bool try_run(int workers, int64_t tasks, const void* work, Call call) {
    if (is_busy_.exchange(true, std::memory_order_acquire)) return false;
    workers = hire(workers);
    for (int worker = 0; worker < workers; ++worker) {
      ranges_[worker].assign(tasks * worker / workers, tasks * (worker + 1) / workers);
    }
    round_ = {work, call, workers};
    gate_.store(((gate_.load(std::memory_order_relaxed) >> 32) + 1) << 32 |
                uint64_t(workers) << 16 | kOpen);
    if (sleepers_.load() > 0 && wanted_awake(workers)) {
      wake_count_.fetch_add(1);
      wake_count_.notify_all();
    }
    work_on_round(0);
    gate_.fetch_and(~kOpen);
    for (int spins = 0; (gate_.load(std::memory_order_acquire) & kJoined) != 0; ++spins) {
      spins < 4096 ? hwy::Pause() : std::this_thread::yield();
    }
    const std::exception_ptr error =
        has_failed_.load(std::memory_order_relaxed) ? take_error() : nullptr;
    is_busy_.store(false, std::memory_order_release);
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  // The gate holds the round's number, its workers, whether it is open, and the helpers inside.
  static constexpr uint64_t kOpen = 1 << 15;
  static constexpr uint64_t kJoined = kOpen - 1;

  struct Round {
    const void* work;
    Call call;
    int workers;
  };

  /// Returns how many workers there can be, the caller included.
  int hire(int workers) {
    try {
      for (; helpers_ + 1 < workers; ++helpers_)
        std::thread(&Pool::help, this, helpers_ + 1).detach();
    } catch (const std::system_error&) {
      return helpers_ + 1;  // The process may have no more threads; those it has will do.
    }
    return workers;
  }

  /// Helpers beyond this round's workers may sleep on.
  bool wanted_awake(int workers) const {
    return std::any_of(is_asleep_.begin() + 1, is_asleep_.begin() + workers,
                       [](const auto& flag) { return flag.load(); });
  }

  void help(int worker) {
    const TaskScope scope;
    for (uint64_t done = 0;;) {
      uint64_t gate = wait_for_round(worker, done);
      done = gate >> 32;
      while (gate >> 32 == done && (gate & kOpen) != 0) {
        if (!gate_.compare_exchange_weak(gate, gate + 1, std::memory_order_acquire)) continue;
        work_on_round(worker);
        gate_.fetch_sub(1, std::memory_order_release);
        break;
      }
    }
  }

  uint64_t wait_for_round(int worker, uint64_t done) {
    const auto is_new = [&](uint64_t gate) {
      return gate >> 32 != done && (gate >> 16 & 0xFFFF) > uint64_t(worker);
    };
    for (;;) {
      const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
      for (int spins = 1; spins % 256 != 0 || std::chrono::steady_clock::now() < deadline;
           ++spins) {
        if (const uint64_t gate = gate_.load(std::memory_order_relaxed); is_new(gate)) return gate;
        hwy::Pause();
      }
      const uint32_t wakes = wake_count_.load();
      is_asleep_[worker] = true;
      ++sleepers_;
      if (!is_new(gate_.load())) wake_count_.wait(wakes);
      --sleepers_;
      is_asleep_[worker] = false;
    }
  }

  void work_on_round(int worker) {
    const auto [work, call, workers] = round_;
    try {
      for (int turn = 0; turn < workers; ++turn) {
        TaskRange& range = ranges_[(worker + turn) % workers];
        for (int64_t task = range.take(turn == 0); task >= 0; task = range.take(turn == 0)) {
          call(work, task, worker);
          if (worker == 0) poll_cancellation();
        }
      }
    } catch (...) {
      if (!has_failed_.exchange(true)) error_ = std::current_exception();
      for (int other = 0; other < workers; ++other) ranges_[other].assign(0, 0);
    }
  }

  std::exception_ptr take_error() {
    has_failed_ = false;
    return std::exchange(error_, nullptr);
  }

  alignas(kCacheLine) std::atomic<uint64_t> gate_ = 0;
  Round round_{};
  alignas(kCacheLine) std::atomic<bool> is_busy_ = false;
  int helpers_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<uint32_t> wake_count_ = 0;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr error_;
  std::array<std::atomic<bool>, limits::kThreads> is_asleep_{};
  std::array<TaskRange, limits::kThreads> ranges_;
};

/// Never destroyed, as its threads outlive `main`. A forked child has none of them, and starts
/// anew.
Pool& pool() {
  static Pool* instance = [] {
    pthread_atfork(nullptr, nullptr, [] { instance = new Pool; });
    return new Pool;
  }();
  return *instance;
}

}  // namespace

bool Threads::is_in_task() { return in_task; }

void Threads::run(int64_t tasks, const void* work, Call call) const {
  const bool is_nested = in_task;
  const TaskScope scope;
  const auto workers = static_cast<int>(std::min<int64_t>(count_, tasks));
  if (workers > 1 && !is_nested && tasks <= INT32_MAX && pool().try_run(workers, tasks, work, call))
    return;
  for (int64_t task = 0; task < tasks; ++task) {
    call(work, task, 0);
    poll_cancellation();
  }
}

}  // namespace infer::cpu
