#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace infer::cli {

/// One line on standard error, for as long as this lives. It shows only on a terminal, and only
/// once the work has taken a noticeable time.
class Progress {
 public:
  using Seconds = std::chrono::duration<double>;

  /// For work of unknown length.
  explicit Progress(std::string label) : Progress(std::move(label), 0, Seconds(0)) {}
  /// For work that calls `advance` so many times.
  Progress(std::string label, std::int64_t steps) : Progress(std::move(label), steps, Seconds(0)) {}
  Progress(std::string label, Seconds duration) : Progress(std::move(label), 0, duration) {}
  ~Progress();

  void advance() { ++done_; }
  /// Keeps the line off the screen while `print` runs.
  void make_way_for(const std::function<void()>& print);

 private:
  Progress(std::string label, std::int64_t steps, Seconds duration);
  void draw(Seconds elapsed);

  std::string label_;
  std::int64_t steps_;
  Seconds duration_;
  std::atomic<std::int64_t> done_ = 0;

  std::mutex screen_;
  std::condition_variable finished_;
  bool is_finished_ = false;
  bool is_shown_ = false;
  std::thread painter_;
};

}  // namespace infer::cli
