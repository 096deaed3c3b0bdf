#include "runtime/step_order.h"

#include <algorithm>
#include <unordered_map>

#include "core/schedule.h"
#include "runtime/block_list.h"
#include "runtime/launch.h"

namespace infer {
namespace {

using StepList = std::vector<Step> Stage::*;
using NodeRanks = std::unordered_map<std::string_view, int>;

NodeRanks node_ranks(const Source& source) {
  NodeRanks ranks;
  for (const std::string_view name : source.node_names()) ranks.try_emplace(name, ranks.size());
  return ranks;
}

void remove_repeats(std::vector<int>& numbers) {
  std::ranges::sort(numbers);
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
}

/// One list of steps from every stage, as the scheduler sees it.
class Tasks {
 public:
  Tasks(const Plan& plan, StepList list, const NodeRanks& ranks)
      : plan_(plan), writers_(plan.slots.size(), kNone) {
    describe_buffers(list);
    std::vector<std::pair<const Step*, int>> by_slot(plan.slots.size());
    for (int stage = 0; stage < std::ssize(plan.stages); ++stage) {
      for (const Step& step : plan.stages[stage].*list) by_slot[step.outputs[0]] = {&step, stage};
    }
    // Slots are numbered in the order in which lowering met them, and in which they can be written.
    for (int slot = 0; slot < std::ssize(by_slot); ++slot) {
      if (const auto [step, stage] = by_slot[slot]; step) add_step(*step, stage, ranks);
      if (!plan.slots[slot].parts.empty()) add_join(slot);
    }
  }

  const Workload& work() const { return work_; }

  std::vector<OrderedStep> steps_in(const std::vector<int>& order) const {
    std::vector<std::vector<int>> flushes = flush_lists(work_, order);
    std::vector<OrderedStep> steps;
    for (size_t at = 0; at < order.size(); ++at) {
      if (steps_[order[at]]) steps.push_back({steps_[order[at]], std::move(flushes[at])});
    }
    return steps;
  }

 private:
  static constexpr int kNone = -1;

  void describe_buffers(StepList list) {
    for (const Slot& slot : plan_.slots) {
      // Other tensors exist for the whole of a stage, whatever the order.
      const bool counts = slot.kind == Slot::Kind::Arena || slot.kind == Slot::Kind::Hoisted;
      work_.buffers.push_back({counts ? slot.bytes.hint() : 0});
    }
    const auto keep = [&](const Operand& operand) {
      if (operand.slot != Operand::kHeld) work_.buffers[plan_.home(operand.slot)].is_kept = true;
    };
    for (const Stage& stage : plan_.stages) {
      if (stage.measured) keep(*stage.measured);
      if (list == &Stage::steps) continue;
      for (const Step& step : stage.steps) std::ranges::for_each(step.inputs, keep);
    }
  }

  void add_step(const Step& step, int stage, const NodeRanks& ranks) {
    // A step that no node is named for, such as a copy of an input, comes when nothing else can.
    const auto rank = ranks.find(step.name);
    Task task{.stage = stage, .rank = rank == ranks.end() ? INT32_MAX : rank->second};
    for (const auto& [slot, layout] : step.inputs) {
      if (slot == Operand::kHeld || writers_[slot] == kNone) continue;
      task.after.push_back(writers_[slot]);
      task.buffers.push_back(plan_.home(slot));
    }
    for (const int slot : step.outputs) {
      writers_[slot] = static_cast<int>(steps_.size());
      task.buffers.push_back(plan_.home(slot));
    }
    add(std::move(task), &step);
  }

  /// A task with no step, which stands for all the parts of a Concat being complete.
  void add_join(int slot) {
    Task task;
    for (const int part : plan_.slots[slot].parts) {
      if (writers_[part] == kNone) continue;
      task.after.push_back(writers_[part]);
      task.stage = std::max(task.stage, work_.tasks[writers_[part]].stage);
    }
    if (task.after.empty()) return;
    writers_[slot] = static_cast<int>(steps_.size());
    add(std::move(task), nullptr);
  }

  void add(Task task, const Step* step) {
    remove_repeats(task.buffers);
    remove_repeats(task.after);
    work_.tasks.push_back(std::move(task));
    steps_.push_back(step);
  }

  const Plan& plan_;
  Workload work_;
  std::vector<const Step*> steps_;  // By task.
  std::vector<int> writers_;        // The task of each slot.
};

bool is_joined_in_arena(const Plan& plan, const Slot& slot) {
  return slot.within && plan.slots[slot.within->slot].kind == Slot::Kind::Arena;
}

/// Measures the arena's live peak, with the scratch memory and the overwriting that the scheduler
/// cannot see. It binds each kernel once, for all orders.
class PeakMeter {
 public:
  explicit PeakMeter(const Plan& plan) : plan_(plan), sizes_(plan.symbols->hints()) {}

  int64_t peak(const std::vector<OrderedStep>& order) {
    return peak_live_bytes(list_blocks(order).blocks());
  }

  JoinedPeak joined_peak(const std::vector<OrderedStep>& order) {
    const BlockList list = list_blocks(order);
    std::vector<Block> late = list.blocks();
    for (int at = 0; at < std::ssize(order); ++at) {
      const Slot& result = plan_.slots[order[at].step->outputs[0]];
      if (is_joined_in_arena(plan_, result)) {
        late[list.blocks_of_slots()[result.within->slot]].first = at;
      }
    }
    return {peak_live_bytes(list.blocks()), peak_live_bytes(late)};
  }

 private:
  BlockList list_blocks(const std::vector<OrderedStep>& order) {
    BlockList list(plan_, sizes_, static_cast<int>(order.size()));
    for (const auto& [step, flushes] : order) {
      const auto [known, is_new] = launches_.try_emplace(step->outputs[0]);
      if (is_new) {
        known->second = SizedOperands(plan_, *step, sizes_).bind(*step);
        known->second.run = nullptr;  // It is never run, and may hold long tables.
      }
      list.add(*step, known->second, flushes);
    }
    return list;
  }

  const Plan& plan_;
  Sizes sizes_;
  std::unordered_map<int, Launch> launches_;  // By the first output, since steps move.
};

std::vector<OrderedStep> steps_as_ordered(const Plan& plan) {
  std::vector<OrderedStep> order;
  for (const Stage& stage : plan.stages) {
    for (const Step& step : stage.steps) order.push_back({&step, step.flushes});
  }
  return order;
}

void order_list(Plan& plan, StepList list, const NodeRanks& ranks, PeakMeter& meter) {
  const Tasks tasks(plan, list, ranks);
  std::vector<OrderedStep> order = tasks.steps_in(least_memory_order(tasks.work()));
  if (list == &Stage::steps) {
    std::vector<OrderedStep> as_filed = tasks.steps_in(order_by_rank(tasks.work()));
    if (!std::ranges::equal(order, as_filed, {}, &OrderedStep::step, &OrderedStep::step) &&
        meter.peak(as_filed) < meter.peak(order)) {
      order = std::move(as_filed);
    }
  }
  auto next = order.begin();
  for (Stage& stage : plan.stages) {
    std::vector<Step>& steps = stage.*list;
    std::vector<Step> ordered;
    for (; ordered.size() < steps.size(); ++next) {
      ordered.push_back(std::move(steps[next->step - steps.data()]));
      ordered.back().flushes = std::move(next->flushes);
    }
    steps = std::move(ordered);
  }
}

}  // namespace

std::optional<JoinedPeak> order_steps(Plan& plan) {
  const NodeRanks ranks = node_ranks(*plan.source);
  PeakMeter meter(plan);
  order_list(plan, &Stage::steps, ranks, meter);
  order_list(plan, &Stage::hoisted, ranks, meter);
  const auto is_joined = [&](const Slot& slot) { return is_joined_in_arena(plan, slot); };
  if (std::ranges::none_of(plan.slots, is_joined)) return std::nullopt;
  return meter.joined_peak(steps_as_ordered(plan));
}

int64_t peak_of(const Plan& plan) { return PeakMeter(plan).peak(steps_as_ordered(plan)); }

std::vector<OrderedStep> steps_in_file_order(const Plan& plan) {
  const Tasks tasks(plan, &Stage::steps, node_ranks(*plan.source));
  return tasks.steps_in(order_by_rank(tasks.work()));
}

}  // namespace infer
