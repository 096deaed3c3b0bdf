#pragma once

#include <list>

#include "backends/gpu/driver.h"

namespace infer::gpu {

/// Starts batches of commands. One that comes a second time is recorded, and from then on replayed
/// with only the changed commands mended. So a decoder's steps share a recording, though their
/// sizes grow.
class Replays {
 public:
  void start(Driver& driver, std::span<const Command> commands);
  void clear() { known_.clear(); }

 private:
  struct Known {
    std::vector<Command> commands;
    std::unique_ptr<Recording> recording;
    bool is_refused = false;
  };

  std::list<Known> known_;  // The most recent first.
};

}  // namespace infer::gpu
