#include "infer/report.h"

#include <algorithm>

#include "api/graph_report.h"
#include "api/model_impl.h"
#include "api/original_graph.h"
#include "runtime/executor.h"
#include "runtime/memory_use.h"

namespace infer {
namespace {

using Timings = std::unordered_map<const Step*, std::vector<double>>;

double median_ms(std::vector<double> seconds) {
  std::ranges::sort(seconds);
  return seconds.empty() ? 0 : 1e3 * seconds[seconds.size() / 2];
}

/// Describes the steps of a call, with a tensor for each slot that they share.
class CallReporter {
 public:
  explicit CallReporter(const Binding& last) : plan_(last.plan()), sizes_(last.sizes()) {}

  void add(const BoundStep& bound, double milliseconds) {
    const Step& step = *bound.step;
    StepReport report{.name = step.name,
                      .op = std::string(step.op),
                      .kernel = kernel_name(bound),
                      .flops = sizes_(step.flops),
                      .bytes_read = sizes_(step.bytes_read),
                      .milliseconds = milliseconds,
                      .is_on_host = step.is_on_host};
    for (const int slot : step.outputs) {
      report.outputs.push_back(tensor_of(slot));
      report.bytes_written += bytes_of(slot);
    }
    const Reference& result = bound.operands[step.inputs.size()];
    for (size_t index = 0; index < step.inputs.size(); ++index) {
      const int slot = step.inputs[index].slot;
      if (slot == Operand::kHeld) continue;
      add_written_parts(slot, report.inputs);
      const auto& [base, address] = bound.operands[index];
      if (base == Reference::kArena && base == result.base &&
          address.offset == result.address.offset && bytes_of(slot) > 0 &&
          plan_.home(step.outputs[0]) == step.outputs[0]) {
        builder_.share_memory(report.outputs[0], tensor_of(slot));
      }
    }
    builder_.add_step(std::move(report));
  }

  int64_t bytes_of(int slot) const { return sizes_(plan_.slots[slot].bytes); }

  GraphReport finish() && { return std::move(builder_).finish(); }

 private:
  /// To read a concatenation that no step computes is to read its parts.
  void add_written_parts(int whole, std::vector<int>& tensors) {
    for (std::vector<int> pending{whole}; !pending.empty();) {
      const int number = pending.back();
      pending.pop_back();
      const Slot& slot = plan_.slots[number];
      const bool varies = slot.kind != Slot::Kind::Constant && slot.kind != Slot::Kind::Hoisted;
      pending.insert(pending.end(), slot.parts.rbegin(), slot.parts.rend());
      if (varies && slot.parts.empty() && bytes_of(number) > 0) {
        tensors.push_back(tensor_of(number));
      }
    }
  }

  int tensor_of(int number) {
    if (tensors_.contains(number)) return tensors_.at(number);
    const Slot& slot = plan_.slots[number];
    const int tensor = builder_.add_tensor({slot.dtype, sizes_(slot.shape)});
    if (slot.within) builder_.share_memory(tensor, tensor_of(slot.within->slot));
    const int port = plan_.slots[plan_.home(number)].index;
    if (slot.kind == Slot::Kind::Input) {
      builder_.name_input(tensor, plan_.source->inputs()[port].name);
    } else if (port >= 0) {
      builder_.name_output(tensor, plan_.source->outputs()[port].name);
    }
    return tensors_[number] = tensor;
  }

  const Plan& plan_;
  Sizes sizes_;
  GraphReportBuilder builder_;
  std::unordered_map<int, int> tensors_;  // By slot.
};

GraphReport report_last_call(const Executor& executor, Timings timings) {
  const Binding& last = *executor.bindings().back();
  CallReporter reporter(last);
  auto peak = static_cast<int64_t>(last.arena_bytes());
  for (const auto& binding : executor.bindings()) {
    for (const int slot : binding->stage().fresh_slots) peak += reporter.bytes_of(slot);
    for (const BoundStep& bound : binding->steps()) {
      reporter.add(bound, median_ms(std::move(timings[bound.step])));
    }
  }
  GraphReport report = std::move(reporter).finish();
  report.peak_activation_bytes = peak;
  return report;
}

GraphReport report_original(Engine& engine, const NamedTensors& inputs, const Shape& sizes) {
  const Job job(engine.heap());
  const auto lock = engine.lock_weights();
  return OriginalGraph(engine, inputs, sizes).report();
}

PlanReport run_and_report(const Model& model, const NamedTensors& inputs,
                          std::optional<double> seconds) {
  return translating_errors([&] {
    Executor executor(*model.impl());
    executor.run(inputs, {}, {});
    Timings timings;
    if (seconds) {
      executor.observe([&](const Step& step, double taken) { timings[&step].push_back(taken); });
      constexpr int kMostRuns = 2000;  // Far more than a median needs.
      const auto start = Cancellation::Clock::now();
      for (int runs = 0;
           runs < 3 || (runs < kMostRuns && Cancellation::Clock::now() - start <
                                                std::chrono::duration<double>(*seconds));
           ++runs) {
        executor.run(inputs, {}, {});
      }
    }
    const Binding& last = *executor.bindings().back();
    const Plan& plan = last.plan();
    const MemoryUse use = memory_use(executor.bindings());
    PlanReport report{report_last_call(executor, std::move(timings)),
                      model.metadata().name,
                      model.device(),
                      report_original(*model.impl(), inputs, last.values()),
                      plan.symbols->describe_guards(),
                      plan.log.patches,
                      {plan.log.declined.begin(), plan.log.declined.end()},
                      {use.arena, use.peak, use.peak_in_file_order}};
    report.dot = to_dot(report);
    return report;
  });
}

}  // namespace

PlanReport inspect(const Model& model, const NamedTensors& inputs) {
  return run_and_report(model, inputs, std::nullopt);
}

PlanReport profile(const Model& model, const NamedTensors& inputs, double seconds) {
  return run_and_report(model, inputs, seconds);
}

}  // namespace infer
