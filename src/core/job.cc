#include "core/job.h"

#include <pthread.h>

#include <algorithm>

#include "infer/error.h"
#include "infer/stop_check.h"

namespace infer {
namespace {

thread_local Job* current_job = nullptr;

std::atomic<int>& busy_count() {
  static std::atomic<int> count = [] {
    pthread_atfork(nullptr, nullptr, [] { busy_count() = current_job ? 1 : 0; });
    return 0;
  }();
  return count;
}

}  // namespace

void Cancellation::reset(std::optional<std::chrono::duration<double>> timeout) {
  requested_.store(false, std::memory_order_relaxed);
  deadline_.reset();
  // Anything longer would overflow the clock, and is as good as no deadline.
  constexpr std::chrono::duration<double> kLongest = std::chrono::years(10);
  if (timeout && *timeout < kLongest) {
    const auto wait = std::max(*timeout, std::chrono::duration<double>::zero());
    deadline_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(wait);
  }
}

void Cancellation::throw_if_due() const {
  if (!is_due()) return;
  throw Error(requested_ ? "the run was cancelled" : "the call passed its timeout",
              Error::Kind::Cancelled);
}

Job::Job(Heap& heap, const Cancellation* cancellation, Run* run)
    : heap_(heap), cancellation_(cancellation), run_(run), outer_(current_job) {
  if (!outer_) ++busy_count();
  current_job = this;
}

Job::~Job() {
  current_job = outer_;
  if (!outer_) --busy_count();
}

int Job::busy_threads() { return busy_count().load(std::memory_order_relaxed); }

Heap& Job::heap() {
  if (current_job) return current_job->heap_;
  static const std::shared_ptr<Heap> shared = Heap::create();
  return *shared;
}

const Cancellation* Job::cancellation() {
  return current_job ? current_job->cancellation_ : nullptr;
}

Run& Job::run() {
  if (!current_job || !current_job->run_) throw Error("this operator works only inside a run");
  return *current_job->run_;
}

void poll_cancellation() {
  if (const Cancellation* cancellation = Job::cancellation()) cancellation->throw_if_due();
  StopCheck::poll();
}

}  // namespace infer
