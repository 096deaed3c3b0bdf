#include "runtime/memory_use.h"

#include <algorithm>
#include <unordered_map>

#include "runtime/step_order.h"

namespace infer {

MemoryUse memory_use(std::span<const std::shared_ptr<const Binding>> stages) {
  const Binding& last = *stages.back();
  std::vector<OrderedStep> as_run;
  std::unordered_map<const Step*, const Launch*> launches;
  for (const auto& stage : stages) {
    for (const BoundStep& bound : stage->steps()) {
      as_run.push_back({bound.step, bound.step->flushes});
      launches.emplace(bound.step, bound.launch.get());
    }
  }
  if (as_run.empty()) return {};
  const auto live_in = [&](const std::vector<OrderedStep>& order) {
    BlockList list(last.plan(), last.sizes(), static_cast<int>(order.size()));
    for (const auto& [step, flushes] : order) list.add(*step, *launches.at(step), flushes);
    std::vector<int64_t> live = live_bytes(list.blocks());
    live.resize(order.size());
    return live;
  };

  MemoryUse use{.live = live_in(as_run), .arena = static_cast<int64_t>(last.arena_bytes())};
  use.peak = std::ranges::max(use.live);
  use.peak_in_file_order = std::ranges::max(live_in(steps_in_file_order(last.plan())));
  return use;
}

}  // namespace infer
