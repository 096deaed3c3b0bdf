#include "progress.h"

#include <unistd.h>

#include <algorithm>
#include <format>
#include <iostream>
#include <utility>

namespace infer::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kPeriod(250);
constexpr int kBarWidth = 24;
constexpr std::string_view kEraseLine = "\r\x1b[K";

}  // namespace

Progress::Progress(std::string label, std::int64_t steps, Seconds duration)
    : label_(std::move(label)), steps_(steps), duration_(duration) {
  if (isatty(STDERR_FILENO) == 0) return;
  painter_ = std::thread([this, start = Clock::now()] {
    std::unique_lock lock(screen_);
    while (!finished_.wait_for(lock, kPeriod, [this] { return is_finished_; })) {
      draw(Clock::now() - start);
    }
  });
}

Progress::~Progress() {
  if (!painter_.joinable()) return;
  make_way_for([this] { is_finished_ = true; });
  finished_.notify_one();
  painter_.join();
}

void Progress::make_way_for(const std::function<void()>& print) {
  const std::scoped_lock lock(screen_);
  if (std::exchange(is_shown_, false)) std::cerr << kEraseLine;
  print();
}

void Progress::draw(Seconds elapsed) {
  std::string line = std::string(kEraseLine) + label_;
  const std::int64_t done = done_;
  if (steps_ > 0 || duration_ > Seconds(0)) {
    const double share = steps_ > 0 ? static_cast<double>(done) / steps_ : elapsed / duration_;
    const std::string filled(static_cast<int>(std::min(share, 1.0) * kBarWidth), '#');
    line += std::format(" [{:{}}]", filled, kBarWidth);
  }
  if (steps_ > 0) line += std::format(" {}/{}", done, steps_);
  std::cerr << std::format("{} {:.1f} s", line, elapsed.count());
  is_shown_ = true;
}

}  // namespace infer::cli
