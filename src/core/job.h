#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>

#include "core/heap.h"

namespace infer {

/// Asks long work to stop: on request, or at a deadline.
class Cancellation {
 public:
  using Clock = std::chrono::steady_clock;

  void request() { requested_.store(true, std::memory_order_relaxed); }
  void reset(std::optional<std::chrono::duration<double>> timeout);

  bool is_due() const {
    return requested_.load(std::memory_order_relaxed) || (deadline_ && Clock::now() > *deadline_);
  }
  void throw_if_due() const;

 private:
  std::atomic<bool> requested_ = false;
  std::optional<Clock::time_point> deadline_;
};

class Run;

/// A load or a run, in progress on this thread. While it lasts, tensors are charged to its heap and
/// `poll_cancellation` heeds its flag, so neither has to be handed through every function.
class Job {
 public:
  explicit Job(Heap& heap, const Cancellation* cancellation = nullptr, Run* run = nullptr);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  /// Outside any job, this is a heap that the whole process shares.
  static Heap& heap();
  static const Cancellation* cancellation();
  /// Throws if the job is not a run.
  static Run& run();
  /// How many threads of the process are in a job.
  static int busy_threads();

 private:
  Heap& heap_;
  const Cancellation* cancellation_;
  Run* run_;
  Job* outer_;
};

/// Throws if the current job was cancelled. Every long loop calls it.
void poll_cancellation();

}  // namespace infer
