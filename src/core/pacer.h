#pragma once

#include "core/job.h"

namespace infer {

/// Polls for cancellation in a loop whose turns are too short for a poll in each.
class Pacer {
 public:
  void tick() {
    if (++turns_ % kTurnsBetweenPolls == 0) poll_cancellation();
  }

  /// `function`, with a tick at each call, such as a sort's comparison.
  template <class Function>
  auto paced(Function function) {
    return [this, function](const auto&... arguments) {
      tick();
      return function(arguments...);
    };
  }

 private:
  static constexpr unsigned kTurnsBetweenPolls = 1 << 16;

  unsigned turns_ = 0;
};

}  // namespace infer
