#include "runtime/step_order.h"

#include "core/schedule.h"

namespace infer {
namespace {

using StepList = std::vector<Step> Stage::*;

Task task_of(const Step& step, int stage) {
  Task task{.writes = step.outputs, .stage = stage};
  for (const Operand& input : step.inputs) {
    if (input.slot != Operand::kHeld) task.reads.push_back(input.slot);
  }
  return task;
}

/// Orders one list of every stage. What is read from outside those lists is never flushed.
void order_list(Plan& plan, StepList list, const std::vector<int>& read_elsewhere) {
  Workload work;
  for (const Slot& slot : plan.slots) {
    work.buffers.push_back({Fact{slot.dtype, slot.shape}.typical_bytes(), slot.index >= 0});
  }
  for (const int slot : read_elsewhere) work.buffers[slot].is_kept = true;
  std::vector<Step> steps;
  for (int stage = 0; stage < std::ssize(plan.stages); ++stage) {
    for (Step& step : std::exchange(plan.stages[stage].*list, {})) {
      work.tasks.push_back(task_of(step, stage));
      steps.push_back(std::move(step));
    }
  }
  const std::vector<int> order = least_memory_order(work);
  std::vector<std::vector<int>> flushes = flush_lists(work, order);
  for (size_t at = 0; at < order.size(); ++at) {
    steps[order[at]].flushes = std::move(flushes[at]);
    (plan.stages[work.tasks[order[at]].stage].*list).push_back(std::move(steps[order[at]]));
  }
}

}  // namespace

void order_steps(Plan& plan) {
  std::vector<int> read_elsewhere;
  for (const Stage& stage : plan.stages) {
    if (stage.measured) read_elsewhere.push_back(stage.measured->slot);
  }
  order_list(plan, &Stage::steps, read_elsewhere);
  for (const Stage& stage : plan.stages) {
    for (const Step& step : stage.steps) {
      for (const int slot : task_of(step, 0).reads) read_elsewhere.push_back(slot);
    }
  }
  order_list(plan, &Stage::hoisted, read_elsewhere);
}

}  // namespace infer
