#include <algorithm>
#include <format>
#include <iostream>
#include <map>
#include <sstream>

#include "print.h"
#include "table.h"
#include "words.h"

namespace infer::cli {
namespace {

template <class... Args>
void line(std::format_string<Args...> format, Args&&... args) {
  std::cout << std::format(format, std::forward<Args>(args)...) << '\n';
}

/// Four significant digits, with no exponent.
std::string figure(double value) {
  const int decimals = value < 1 ? 4 : value < 10 ? 3 : value < 100 ? 2 : value < 1000 ? 1 : 0;
  return std::format("{:.{}f}", value, decimals);
}

/// Billions a second.
std::string rate(std::int64_t amount, double milliseconds) {
  if (amount == 0 || milliseconds <= 0) return "-";
  return std::format("{:.1f}", static_cast<double>(amount) / milliseconds / 1e6);
}

/// Keeps a licence or a list of labels from flooding the screen.
std::string abridged(const std::string& text) {
  std::size_t length = 100;
  if (text.size() <= length) return text;
  while (length > 0 && (text[length] & 0xc0) == 0x80) --length;
  return text.substr(0, length) + "...";
}

void print_notes(const Inputs& inputs) {
  for (const std::string& note : notes_on(inputs)) print_note(note);
}

std::string entries_of(const Summary& map) {
  const std::vector<Element>& keys = map.items[0].values;
  std::string text;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    text += std::format("{}{}: {}", i == 0 ? "" : ", ", to_text(keys[i]),
                        to_text(map.items[1].values[i]));
  }
  return text + (std::ssize(keys) < map.items[0].tensor.size() ? ", ..." : "");
}

void print_summary(const Summary& summary) {
  line("{}: {}", printable(summary.name), type_of(summary.tensor));
  if (summary.tensor.dtype() == DType::Map) return line("  {}", entries_of(summary));
  std::ranges::for_each(summary.items, print_summary);
  const bool whole = std::ssize(summary.values) == summary.tensor.size();
  const bool labelled = !summary.top.empty() && !summary.top.front().label.empty();
  if (!summary.values.empty() && !labelled) {
    std::string values;
    for (const Element& value : summary.values) values += ' ' + to_text(value);
    line(" {}{}", values, whole ? "" : " ...");
  }
  if (const auto& all = summary.statistics; all && (!whole || all->nans > 0)) {
    line("  min {:.6g}, max {:.6g}, mean {:.6g}{}", all->min, all->max, all->mean,
         all->nans > 0 ? std::format(", {} NaN", all->nans) : "");
  }
  Table top("lrlr");
  for (const Score& score : summary.top) {
    top.add({&score == &summary.top.front() ? "top" : "", std::format("[{}]", score.index),
             score.label, std::format("{:.4f}", score.value)});
  }
  top.print();
  std::ranges::for_each(summary.rows, print_summary);
}

void print_comparison(const Comparison& comparison) {
  if (comparison.matches()) {
    line("{} matches (largest error {:.3g})", quote(comparison.name), comparison.max_error);
  } else {
    line("{} differs: {}", quote(comparison.name), printable(comparison.difference));
  }
}

void print_outputs(const RunResult& result) {
  std::ranges::for_each(result.summaries, print_summary);
  std::ranges::for_each(result.comparisons, print_comparison);
}

/// A row for each of `steps`: its figures, then what `describe` says of it.
template <class Describe>
void print_step_times(const std::vector<StepReport>& steps, std::vector<std::string> headings,
                      const Describe& describe) {
  double total_ms = 0;
  for (const StepReport& step : steps) total_ms += step.milliseconds;
  Table table("rrrrllll");
  headings.insert(headings.begin(), {"ms", "share", "GFLOP/s", "GB/s"});
  table.add(headings);
  for (const StepReport& step : steps) {
    const double ms = step.milliseconds;
    std::vector<std::string> row = describe(step);
    row.insert(row.begin(), {figure(ms), std::format("{:.1f}%", ms > 0 ? 100 * ms / total_ms : 0),
                             rate(step.flops, ms), rate(step.bytes_read + step.bytes_written, ms)});
    table.add(row);
  }
  table.add({figure(total_ms), "total"});
  table.print();
}

/// One made-up step for each operator and kernel, the slowest first. Its name is a count.
std::vector<StepReport> totals_by_kernel(const std::vector<StepReport>& steps) {
  std::map<std::pair<std::string, std::string>, std::vector<const StepReport*>> groups;
  for (const StepReport& step : steps) groups[{step.op, step.kernel}].push_back(&step);
  std::vector<StepReport> totals;
  for (const auto& [key, group] : groups) {
    StepReport total{.name = std::to_string(group.size()), .op = key.first, .kernel = key.second};
    for (const StepReport* step : group) {
      total.flops += step->flops;
      total.bytes_read += step->bytes_read;
      total.bytes_written += step->bytes_written;
      total.milliseconds += step->milliseconds;
    }
    totals.push_back(total);
  }
  std::ranges::sort(totals, std::greater(), &StepReport::milliseconds);
  return totals;
}

void print_profile(const std::string& label, const PlanReport& plan) {
  line("\nsteps on {}:", printable(label));
  print_step_times(plan.steps, {"op", "kernel", "result", "name"}, [](const StepReport& step) {
    return std::vector{step.op, step.kernel, step.result, step.name};
  });
  line("\nby kernel:");
  print_step_times(totals_by_kernel(plan.steps), {"op", "kernel", "steps"},
                   [](const StepReport& sum) { return std::vector{sum.op, sum.kernel, sum.name}; });
}

/// The data set's folder, else the first input's shape.
std::string label_of(const Inputs& inputs) {
  if (!inputs.data_set.empty()) return inputs.data_set;
  if (inputs.tensors.empty()) return "no inputs";
  const auto& [name, tensor] = *inputs.tensors.begin();
  return name + ' ' + to_string(tensor.shape()) + (inputs.tensors.size() > 1 ? ", ..." : "");
}

void print_metadata(const Metadata& metadata) {
  Table table("ll");
  const auto add = [&](const std::string& key, const std::string& value) {
    if (value.find_first_not_of(' ') != std::string::npos) table.add({key, abridged(value)});
  };
  add("name", metadata.name);
  add("description", metadata.description);
  add("producer", metadata.producer + ' ' + metadata.producer_version);
  if (metadata.model_version != 0) add("version", std::to_string(metadata.model_version));
  std::string format = std::format("IR {}", metadata.ir_version);
  for (const auto& [domain, version] : metadata.opsets) {
    format += std::format(", {} opset {}", domain, version);
  }
  table.add({"format", format});
  add("weights", with_unit(metadata.weight_bytes, "B"));
  for (const auto& [key, value] : metadata.properties) add(key, value);
  table.print(0);
}

void print_ports(std::string_view heading, const std::vector<Port>& ports) {
  line("\n{}:", heading);
  Table table("llll");
  for (const Port& port : ports) {
    table.add({port.name, declared_type(port), is_container(port.dtype) ? "" : declared_shape(port),
               port.has_default ? "(optional)" : ""});
  }
  table.print();
}

void print_operator_counts(const Metadata& metadata) {
  std::multimap<std::int64_t, std::string, std::greater<>> by_count;
  for (const auto& [type, count] : metadata.operator_counts) by_count.emplace(count, type);
  line("\noperators:");
  Table table("rl");
  for (const auto& [count, type] : by_count) table.add({std::to_string(count), type});
  table.print();
}

void print_list(std::string_view heading, const std::vector<std::string>& items) {
  line("\n{}:{}", heading, items.empty() ? " none" : "");
  for (const std::string& item : items) line("  {}", printable(item));
}

void print_before_and_after(const GraphReport& before, const GraphReport& after) {
  Table table("lrr");
  table.add({"", "as written", "optimized"});
  const auto add_total = [&](const char* title, std::int64_t GraphReport::* total,
                             const char* unit) {
    table.add({title, with_unit(before.*total, unit), with_unit(after.*total, unit)});
  };
  add_total("work", &GraphReport::flops, "FLOP");
  add_total("read", &GraphReport::bytes_read, "B");
  add_total("written", &GraphReport::bytes_written, "B");
  add_total("peak activations", &GraphReport::peak_activation_bytes, "B");
  table.add({"steps", std::to_string(before.steps.size()), std::to_string(after.steps.size())});

  std::map<std::string, std::pair<std::int64_t, std::int64_t>> counts;
  for (const auto& [op, count] : before.operator_counts) counts[op].first = count;
  for (const auto& [op, count] : after.operator_counts) counts[op].second = count;
  const auto text = [](std::int64_t count) { return count == 0 ? "-" : std::to_string(count); };
  for (const auto& [op, both] : counts) table.add({"  " + op, text(both.first), text(both.second)});
  line("");
  table.print();
}

void print_plan(const PlanReport& plan) {
  const bool has_sides = !plan.device.starts_with("cpu");
  Table table(has_sides ? "llllrrrl" : "lllrrrl");
  const auto add = [&](std::string side, std::vector<std::string> row) {
    if (has_sides) row.insert(row.begin(), std::move(side));
    table.add(std::move(row));
  };
  add("where", {"op", "kernel", "result", "work", "read", "written", "name"});
  for (const StepReport& step : plan.steps) {
    add(step.is_on_host ? "host" : "device",
        {step.op, step.kernel, step.result, with_unit(step.flops, "FLOP"),
         with_unit(step.bytes_read, "B"), with_unit(step.bytes_written, "B"), step.name});
  }
  table.print();
  print_before_and_after(plan.original, plan);
  line("\narena: {}, for at most {} live at once; in the file's order, {}",
       with_unit(plan.arena.bytes, "B"), with_unit(plan.arena.peak_live_bytes, "B"),
       with_unit(plan.arena.peak_in_file_order, "B"));
  if (!plan.guards.empty()) print_list("the plan serves other inputs while", plan.guards);
}

}  // namespace

void flush_results() {
  if (!std::cout.flush()) throw Error("cannot write to standard output");
}

void print_note(const std::string& note) { std::cerr << "note: " << printable(note) << '\n'; }

void print_error(const std::string& message) {
  std::istringstream lines(message);
  const char* lead = "error: ";
  for (std::string text; std::getline(lines, text); lead = "       ") {
    std::cerr << lead << printable(text) << '\n';
  }
}

void print_text(const RunResult& result) {
  print_notes(result.inputs);
  print_outputs(result);
}

void print_text(const FileResult& result) {
  if (!result.run) return;
  line("== {}", printable(result.file));
  print_outputs(*result.run);
}

void print_text(const BenchResult& result) {
  print_notes(result.data_sets.front().inputs);
  Table start("ll");
  start.add({"device", result.device});
  start.add({"load", figure(result.load_ms) + " ms"});
  start.add({"first run", figure(result.first_run_ms) + " ms"});
  start.add({"peak memory", with_unit(result.peak_rss_bytes, "B") + ", of which " +
                                with_unit(result.baseline_rss_bytes, "B") + " before loading"});
  for (auto [things, rate] : result.rates) {
    std::ranges::replace(things, '_', ' ');
    start.add({things, figure(rate) + " a second"});
  }
  start.print(0);

  line("");
  Table times("rrrrl");
  times.add({"median ms", "min ms", "p90 ms", "runs", "inputs"});
  for (const Timing& timing : result.data_sets) {
    times.add({figure(timing.median_ms), figure(timing.min_ms), figure(timing.p90_ms),
               std::to_string(timing.runs), label_of(timing.inputs)});
  }
  times.print(0);
  for (const Timing& timing : result.data_sets) {
    if (timing.profile) print_profile(label_of(timing.inputs), *timing.profile);
  }
}

void print_text(const CheckResult& result) {
  line("{}", result.problems.empty() ? "no problems found" : "the model cannot be run:");
  for (const std::string& problem : result.problems) line("  {}", printable(problem));
}

void print_text(const DevicesResult& result) {
  Table table("llrl");
  for (const auto& [name, devices, problem] : result.backends) {
    for (const DeviceInfo& device : devices) {
      table.add({device.key, device.is_gpu ? "GPU" : "not a GPU",
                 with_unit(static_cast<std::int64_t>(device.memory_bytes), "B"), device.name});
    }
    if (devices.empty()) table.add({name, "unavailable", "", problem});
  }
  table.print(0);
}

void print_text(const CompareResult& result) {
  print_notes(result.inputs);
  std::ranges::for_each(result.report.outputs, print_comparison);
  const std::optional<Divergence>& found = result.report.divergence;
  if (!found) return;
  line("\nthe first tensor to differ comes from the node {}:", quote(found->node));
  print_comparison(found->tensor);
  if (!found->patch.empty()) {
    line("the patch to blame: {}", printable(found->patch));
  } else if (!found->kernel.empty()) {
    line("no patch is to blame, but the kernel {} or the rounding that leads up to it",
         quote(found->kernel));
  }
}

void print_text(const InspectResult& result) {
  print_notes(result.inputs);
  print_metadata(result.model.metadata);
  print_ports("inputs", result.model.inputs);
  print_ports("outputs", result.model.outputs);
  print_operator_counts(result.model.metadata);
  if (!result.model.problems.empty()) print_list("the model cannot be run", result.model.problems);
  if (!result.plan) return;
  line("\nplan for {} on {}:", printable(label_of(result.inputs)), result.plan->device);
  print_plan(*result.plan);
  if (!result.why) return;
  print_list("rewrites made", result.plan->patches);
  print_list("rewrites declined", result.plan->declined);
}

}  // namespace infer::cli
