#include "backends/cpu/threads.h"

#include <hwy/cache_control.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <thread>

#include "core/float_mode.h"
#include "core/job.h"
#include "core/limits.h"
#include "core/machine.h"

namespace infer::cpu {
namespace {

using std::uint32_t;
using std::uint64_t;
using Call = Threads::Call;

constexpr size_t kCacheLine = 64;
/// Long enough to bridge the gap between steps and between back-to-back calls, and short enough
/// that an idle model uses no CPU.
constexpr auto kSpinTime = std::chrono::microseconds(500);

thread_local bool in_task = false;

/// Marks this thread as running tasks.
class TaskScope {
 public:
  TaskScope() : was_in_task_(std::exchange(in_task, true)) {}
  TaskScope(const TaskScope&) = delete;
  TaskScope& operator=(const TaskScope&) = delete;
  ~TaskScope() { in_task = was_in_task_; }

 private:
  FloatMode mode_{FloatMode::Denormals::Flushed};
  bool was_in_task_;
};

struct Round {
  const void* work;
  Call call;
  int workers;
};

struct alignas(uint64_t) Tasks {  // Unaligned, Clang calls libatomic to exchange it.
  uint32_t first;
  uint32_t last;
};

/// All that passes between the caller and one worker, in one cache line, since moving a line
/// between cores can take as long as a small task.
class alignas(kCacheLine) Desk {
 public:
  void assign(Tasks tasks) { tasks_.store(tasks, std::memory_order_relaxed); }

  /// A share of the tasks that are left, or none. The owner takes from the front, and thieves from
  /// the back.
  Tasks take(bool is_owner) {
    Tasks left = tasks_.load(std::memory_order_relaxed);
    while (left.first < left.last) {
      const uint32_t share = (left.last - left.first + 3) / 4;
      const Tasks front{left.first, is_owner ? left.first + share : left.last - share};
      const Tasks back{front.last, left.last};
      if (tasks_.compare_exchange_weak(left, is_owner ? back : front, std::memory_order_relaxed)) {
        return is_owner ? front : back;
      }
    }
    return {};
  }

  void offer(const Round& round) {
    round_ = round;
    if (state_.exchange(State::Offered) == State::Asleep) state_.notify_one();
  }

  /// Takes the offer back, or else waits for the worker to finish.
  void withdraw() {
    for (int spins = 0;; ++spins) {
      State state = state_.load(std::memory_order_acquire);
      if (state == State::Offered && !state_.compare_exchange_strong(state, State::Idle)) continue;
      if (state != State::Working) return;
      spins < 4096 ? hwy::Pause() : std::this_thread::yield();
    }
  }

  const Round& accept() {
    for (;;) {
      const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
      for (int spins = 1; spins % 256 != 0 || std::chrono::steady_clock::now() < deadline;
           ++spins) {
        State state = state_.load(std::memory_order_relaxed);
        if (state == State::Offered && state_.compare_exchange_strong(state, State::Working)) {
          return round_;
        }
        hwy::Pause();
      }
      if (State idle = State::Idle; state_.compare_exchange_strong(idle, State::Asleep)) {
        state_.wait(State::Asleep);
      }
    }
  }

  void leave() { state_.store(State::Idle, std::memory_order_release); }

 private:
  enum class State : uint32_t {
    Idle,
    Asleep,
    Offered,
    Working
  };  // NOLINT(performance-enum-size): a futex

  std::atomic<Tasks> tasks_ = Tasks{};
  std::atomic<State> state_ = State::Idle;
  Round round_{};
};

/// The caller offers a round, works on it too, and then waits only for the helpers that accepted.
/// So a helper that is asleep, or has lost its core, delays nothing.
class Crew {
 public:
  /// Returns false, having done nothing, if another thread is using the crew.
  bool try_run(int workers, int64_t tasks, const void* work, Call call) {
    if (is_busy_.exchange(true, std::memory_order_acquire)) return false;
    const Round round{work, call, hire(workers)};
    const auto bound = [&](int worker) {
      return static_cast<uint32_t>(tasks * worker / round.workers);
    };
    for (int worker = 0; worker < round.workers; ++worker) {
      desks_[worker].assign({bound(worker), bound(worker + 1)});
      if (worker > 0) desks_[worker].offer(round);
    }
    work_on(round, 0);
    for (int worker = 1; worker < round.workers; ++worker) desks_[worker].withdraw();
    const std::exception_ptr error =
        has_failed_.load(std::memory_order_relaxed) ? take_error(round) : nullptr;
    is_busy_.store(false, std::memory_order_release);
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  /// Returns how many workers there can be, the caller included.
  int hire(int workers) {
    try {
      for (; helpers_ + 1 < workers; ++helpers_) {
        std::thread(&Crew::help, this, helpers_ + 1).detach();
      }
    } catch (const std::exception&) {
      return helpers_ + 1;  // The process may have no more threads; those it has will do.
    }
    return workers;
  }

  [[noreturn]] void help(int worker) {
    const TaskScope scope;
    for (;;) {
      const Round round = desks_[worker].accept();
      // What a task refers to lies mostly in the caller's stack frames, from the task upward.
      // Fetching those lines together saves following the references one miss at a time.
      for (size_t line = 0; line < 16; ++line) {
        __builtin_prefetch(static_cast<const char*>(round.work) + line * kCacheLine);
      }
      work_on(round, worker);
      desks_[worker].leave();
    }
  }

  void work_on(const Round& round, int worker) {
    try {
      int64_t previous = -1;
      for (int turn = 0; turn < round.workers; ++turn) {
        Desk& desk = desks_[(worker + turn) % round.workers];
        for (Tasks tasks = desk.take(turn == 0); tasks.first < tasks.last;
             tasks = desk.take(turn == 0)) {
          for (uint32_t task = tasks.first; task < tasks.last; ++task) {
            if (has_failed_.load(std::memory_order_relaxed)) return;
            round.call(round.work, task, worker, std::exchange(previous, task));
            if (worker == 0) poll_cancellation();
          }
        }
      }
    } catch (...) {
      if (!has_failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  std::exception_ptr take_error(const Round& round) {
    for (int worker = 0; worker < round.workers; ++worker) desks_[worker].assign({});
    has_failed_ = false;
    return std::exchange(error_, nullptr);
  }

  std::atomic<bool> is_busy_ = false;
  int helpers_ = 0;
  alignas(kCacheLine) std::atomic<bool> has_failed_ = false;
  std::exception_ptr error_;
  std::array<Desk, limits::kThreads> desks_;
};

/// A crew for each of the callers that have been at work at once. None is ever destroyed, as its
/// threads outlive `main`. A forked child has none of those, and starts anew.
class Pool {
 public:
  static Pool& instance() {
    static Pool* pool = [] {
      pthread_atfork(nullptr, nullptr, [] { pool = new Pool(pool->cores_); });
      return new Pool(std::min<int>(usable_cores(), limits::kThreads));
    }();
    return *pool;
  }

  /// Callers divide the cores among them, since a helper that must wait for a core holds up its
  /// whole round. Returns false, having done nothing, if this one's share is its own core.
  bool try_run(int wanted, int64_t tasks, const void* work, Call call) {
    const int callers = std::max(Job::busy_threads(), 1);
    const int workers = callers == 1 ? wanted : std::min(wanted, cores_ / callers);
    // The last crew has this caller's data in its caches.
    thread_local int last = 0;
    for (int tried = 0; tried < callers && workers > 1; ++tried) {
      const int number = (last + tried) % callers;
      if (!crew(number).try_run(workers, tasks, work, call)) continue;
      last = number;
      return true;
    }
    return false;
  }

 private:
  explicit Pool(int cores) : cores_(cores) {}

  Crew& crew(int number) {
    Crew* known = crews_[number].load(std::memory_order_acquire);
    if (known) return *known;
    auto fresh = std::make_unique<Crew>();
    return crews_[number].compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
  }

  const int cores_;
  std::array<std::atomic<Crew*>, limits::kThreads> crews_{};
};

}  // namespace

bool Threads::is_in_task() { return in_task; }

void Threads::run(int64_t tasks, const void* work, Call call) const {
  const bool is_nested = in_task;
  const TaskScope scope;
  const auto workers = static_cast<int>(std::min<int64_t>(count_, tasks));
  if (workers > 1 && !is_nested && tasks <= INT32_MAX &&
      Pool::instance().try_run(workers, tasks, work, call)) {
    return;
  }
  for (int64_t task = 0; task < tasks; ++task) {
    call(work, task, 0, task - 1);
    poll_cancellation();
  }
}

}  // namespace infer::cpu
