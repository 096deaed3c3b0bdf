#include "infer/report.h"

#include <algorithm>

#include "api/model_impl.h"
#include "runtime/dot.h"
#include "runtime/executor.h"

namespace infer {
namespace {

using Timings = std::unordered_map<const Step*, std::vector<double>>;

int64_t bytes_of(const Slot& slot, const Sizes& sizes) {
  return volume(sizes(slot.shape)) * static_cast<int64_t>(size_of(slot.dtype));
}

StepReport report_step(const BoundStep& bound, const Binding& binding,
                       std::vector<double> seconds) {
  const Step& step = *bound.step;
  const Sizes sizes = binding.sizes();
  const Slot& first = binding.plan().slots[step.outputs[0]];
  StepReport report{.name = step.name,
                    .op = std::string(step.op),
                    .kernel = bound.launch->method.empty() ? step.kernel->name()
                                                           : std::string(bound.launch->method),
                    .result = cat(first.dtype, " ", sizes(first.shape)),
                    .flops = sizes(step.flops),
                    .bytes_read = sizes(step.bytes_read)};
  for (const int slot : step.outputs) {
    report.bytes_written += bytes_of(binding.plan().slots[slot], sizes);
  }
  std::ranges::sort(seconds);
  if (!seconds.empty()) report.milliseconds = 1e3 * seconds[seconds.size() / 2];
  return report;
}

PlanReport report_last_call(const Executor& executor, const Source& source, Timings timings) {
  const Binding& last = *executor.bindings().back();
  const Plan& plan = last.plan();
  PlanReport report{.peak_activation_bytes = static_cast<int64_t>(last.arena_bytes()),
                    .guards = plan.symbols->describe_guards(),
                    .patches = plan.log.patches,
                    .declined = {plan.log.declined.begin(), plan.log.declined.end()},
                    .dot = to_dot(plan, source, last.sizes())};
  for (const auto& binding : executor.bindings()) {
    for (const int slot : binding->stage().fresh_slots) {
      report.peak_activation_bytes += bytes_of(plan.slots[slot], last.sizes());
    }
    for (const BoundStep& bound : binding->steps()) {
      const StepReport& added =
          report.steps.emplace_back(report_step(bound, *binding, std::move(timings[bound.step])));
      report.flops += added.flops;
      report.bytes_read += added.bytes_read;
      report.bytes_written += added.bytes_written;
    }
  }
  return report;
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
    return report_last_call(executor, model.impl()->source(), std::move(timings));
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
