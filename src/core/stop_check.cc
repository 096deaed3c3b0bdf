#include "infer/stop_check.h"

#include <ctime>
#include <utility>

#include "infer/error.h"

namespace infer {
namespace {

constexpr std::chrono::milliseconds kInterval(100);

thread_local StopCheck* current_check = nullptr;

/// A fraction of the cost of `steady_clock`, which would show between small tasks.
std::chrono::nanoseconds coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

StopCheck::StopCheck(std::function<bool()> should_stop)
    : should_stop_(std::move(should_stop)),
      last_asked_(coarse_time()),
      outer_(std::exchange(current_check, this)) {}

StopCheck::~StopCheck() { current_check = outer_; }

void StopCheck::poll() {
  StopCheck* const check = current_check;
  if (!check) return;
  if (!check->has_stopped_ && coarse_time() - check->last_asked_ >= kInterval) {
    check->has_stopped_ = check->should_stop_();
    check->last_asked_ = coarse_time();
  }
  if (check->has_stopped_) throw Error("the call was stopped", Error::Kind::Cancelled);
}

}  // namespace infer
