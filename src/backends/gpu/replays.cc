#include "backends/gpu/replays.h"

#include <algorithm>

namespace infer::gpu {
namespace {

constexpr size_t kFewestWorthRecording = 4;
constexpr size_t kMostKnown = 32;

/// What a library's call has recorded cannot be changed.
bool can_stand_for(const Command& recorded, const Command& wanted) {
  return wanted.work->program ? recorded.work->program == wanted.work->program : recorded == wanted;
}

}  // namespace

void Replays::start(Driver& driver, std::span<const Command> commands) {
  const auto launch_each = [&] {
    for (const Command& command : commands) driver.launch(command);
  };
  if (commands.size() < kFewestWorthRecording) return launch_each();

  const auto found = std::ranges::find_if(known_, [&](const Known& known) {
    return std::ranges::equal(known.commands, commands, can_stand_for);
  });
  if (found == known_.end()) {
    if (known_.size() == kMostKnown) known_.pop_back();
    known_.push_front({{commands.begin(), commands.end()}});
    return launch_each();
  }
  known_.splice(known_.begin(), known_, found);
  Known& known = *found;
  if (!known.recording && !known.is_refused) {
    known.commands.assign(commands.begin(), commands.end());
    known.recording = driver.record(commands);
    known.is_refused = !known.recording;
  }
  if (known.is_refused) return launch_each();
  for (size_t number = 0; number < commands.size(); ++number) {
    if (known.commands[number] == commands[number]) continue;
    known.recording->update(number, commands[number]);
    known.commands[number] = commands[number];
  }
  known.recording->replay();
}

}  // namespace infer::gpu
