#include "runtime/memory_use.h"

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
      launches.emplace(bound.step, bound.launch);
    }
  }
  const auto peak_in = [&](const std::vector<OrderedStep>& order) {
    BlockList list(last.plan(), last.sizes(), static_cast<int>(order.size()));
    for (const auto& [step, flushes] : order) list.add(*step, *launches.at(step), flushes);
    return peak_live_bytes(list.blocks());
  };

  return {peak_in(as_run), peak_in(steps_in_file_order(last.plan())),
          static_cast<int64_t>(last.arena_bytes())};
}

}  // namespace infer
