#pragma once

#include <chrono>
#include <functional>

namespace infer {

/// While one exists, loads and runs on its thread call `should_stop` ten times a second, on that
/// thread. Once it returns true they throw a `Cancelled` error. It may not load or run a model.
class StopCheck {
 public:
  explicit StopCheck(std::function<bool()> should_stop);
  StopCheck(const StopCheck&) = delete;
  StopCheck& operator=(const StopCheck&) = delete;
  ~StopCheck();

  /// Throws if this thread's check says to stop. A custom operator that takes long may call it.
  static void poll();

 private:
  std::function<bool()> should_stop_;
  std::chrono::nanoseconds last_asked_;
  StopCheck* outer_;
  bool has_stopped_ = false;
};

}  // namespace infer
