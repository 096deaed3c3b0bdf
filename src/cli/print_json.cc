#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "print.h"

namespace infer::cli {
namespace {

using Json = nlohmann::ordered_json;

/// JSON has no numbers that are not finite, and null would hide which one it was.
Json number(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  return value;
}

template <class Range, class Describe>
Json array_of(const Range& items, const Describe& describe) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(describe(item));
  return array;
}

Json describe_element(const Element& element) {
  if (const auto* value = std::get_if<double>(&element)) return number(*value);
  return std::visit([](const auto& value) { return Json(value); }, element);
}

Json describe_tensor(const std::string& name, const Tensor& tensor) {
  return {{"name", name}, {"dtype", name_of(tensor.dtype())}, {"shape", tensor.shape()}};
}

Json describe_inputs(const Inputs& inputs) {
  const auto describe = [](const auto& input) {
    return describe_tensor(input.first, input.second);
  };
  Json assumed = Json::array();
  for (const auto& [size, names] : inputs.assumed_dims) {
    for (const std::string& name : names) assumed.push_back(name);
  }
  return {{"inputs", array_of(inputs.tensors, describe)},
          {"generated_inputs", inputs.generated},
          {"assumed_dims", assumed},
          {"conversions", inputs.conversions}};
}

Json describe_score(const Score& score) {
  Json json = {{"index", score.index}, {"value", number(score.value)}};
  if (!score.label.empty()) json["label"] = score.label;
  return json;
}

Json describe_output(const Summary& summary) {
  Json json = describe_tensor(summary.name, summary.tensor);
  if (is_container(summary.tensor.dtype())) {
    const bool all = std::ssize(summary.items) == summary.tensor.size();
    json[all ? "items" : "first_items"] = array_of(summary.items, describe_output);
    return json;
  }
  const bool whole = std::ssize(summary.values) == summary.tensor.size();
  json[whole ? "values" : "first_values"] = array_of(summary.values, describe_element);
  if (const auto& all = summary.statistics) {
    json.update({{"min", number(all->min)},
                 {"max", number(all->max)},
                 {"mean", number(all->mean)},
                 {"nan_count", all->nans}});
  }
  if (!summary.top.empty()) json["top"] = array_of(summary.top, describe_score);
  if (!summary.rows.empty()) json["first_rows"] = array_of(summary.rows, describe_output);
  return json;
}

Json describe_comparison(const Comparison& comparison) {
  return {{"name", comparison.name},
          {"matches", comparison.matches()},
          {"max_error", number(comparison.max_error)},
          {"difference", comparison.difference}};
}

Json describe_step(const StepReport& step) {
  return {{"name", step.name},
          {"op", step.op},
          {"kernel", step.kernel},
          {"is_on_host", step.is_on_host},
          {"result", step.result},
          {"flops", step.flops},
          {"bytes_read", step.bytes_read},
          {"bytes_written", step.bytes_written},
          {"live_bytes", step.live_bytes}};
}

Json describe_totals(const GraphReport& graph) {
  return {{"step_count", graph.steps.size()},
          {"step_counts", graph.operator_counts},
          {"flops", graph.flops},
          {"bytes_read", graph.bytes_read},
          {"bytes_written", graph.bytes_written},
          {"peak_activation_bytes", graph.peak_activation_bytes}};
}

Json describe_timed_step(const StepReport& step) {
  const auto billions_a_second = [&](std::int64_t amount) {
    return step.milliseconds > 0 ? static_cast<double>(amount) / step.milliseconds / 1e6 : 0;
  };
  Json json = describe_step(step);
  json.update({{"median_ms", step.milliseconds},
               {"gflops_per_second", billions_a_second(step.flops)},
               {"gb_per_second", billions_a_second(step.bytes_read + step.bytes_written)}});
  return json;
}

Json describe_timing(const Timing& timing) {
  Json json = {{"median_ms", timing.median_ms},
               {"min_ms", timing.min_ms},
               {"p90_ms", timing.p90_ms},
               {"runs", timing.runs}};
  if (!timing.inputs.data_set.empty()) json["folder"] = timing.inputs.data_set;
  json.update(describe_inputs(timing.inputs));
  if (timing.profile) json["profile"] = array_of(timing.profile->steps, describe_timed_step);
  return json;
}

Json describe_dimension(const Dimension& dimension) {
  if (dimension.size) return *dimension.size;
  return dimension.name.empty() ? Json() : Json(dimension.name);
}

Json describe_port(const Port& port) {
  return {{"name", port.name},
          {"dtype", declared_type(port)},
          {"shape", port.shape ? array_of(*port.shape, describe_dimension) : Json()},
          {"has_default", port.has_default}};
}

Json describe_run(const RunResult& result) {
  Json json = describe_inputs(result.inputs);
  json["outputs"] = array_of(result.summaries, describe_output);
  if (!result.comparisons.empty()) {
    json["comparisons"] = array_of(result.comparisons, describe_comparison);
  }
  return json;
}

/// Names in a model need not be valid UTF-8, and JSON must be.
void print(const Json& json, int indent = 2) {
  std::cout << json.dump(indent, ' ', true, Json::error_handler_t::replace) << '\n';
}

}  // namespace

void print_json(const RunResult& result) { print(describe_run(result)); }

void print_json(const FileResult& result) {
  constexpr int kOneLine = -1;
  Json json = {{"file", result.file}};
  json.update(result.run ? describe_run(*result.run) : Json{{"error", result.error}});
  print(json, kOneLine);
}

void print_json(const BenchResult& result) {
  Json json = {{"device", result.device},
               {"load_ms", result.load_ms},
               {"first_run_ms", result.first_run_ms},
               {"baseline_rss_bytes", result.baseline_rss_bytes},
               {"peak_rss_bytes", result.peak_rss_bytes},
               {"data_sets", array_of(result.data_sets, describe_timing)}};
  for (const auto& [things, rate] : result.rates) json[things + "_per_second"] = rate;
  print(json);
}

void print_json(const CheckResult& result) { print({{"problems", result.problems}}); }

void print_json(const DevicesResult& result) {
  const auto describe_device = [](const DeviceInfo& device) {
    return Json{{"key", device.key},
                {"name", device.name},
                {"vendor", device.vendor},
                {"is_gpu", device.is_gpu},
                {"memory_bytes", device.memory_bytes}};
  };
  const auto describe_backend = [&](const BackendInfo& backend) {
    return Json{{"name", backend.name},
                {"devices", array_of(backend.devices, describe_device)},
                {"problem", backend.problem}};
  };
  print({{"backends", array_of(result.backends, describe_backend)}});
}

void print_json(const CompareResult& result) {
  Json json = describe_inputs(result.inputs);
  json["comparisons"] = array_of(result.report.outputs, describe_comparison);
  if (const auto& found = result.report.divergence) {
    json["divergence"] = {{"tensor", describe_comparison(found->tensor)},
                          {"node", found->node},
                          {"patch", found->patch},
                          {"kernel", found->kernel}};
  }
  print(json);
}

void print_json(const InspectResult& result) {
  const Metadata& metadata = result.model.metadata;
  Json json = {{"name", metadata.name},
               {"description", metadata.description},
               {"producer", metadata.producer},
               {"producer_version", metadata.producer_version},
               {"model_version", metadata.model_version},
               {"ir_version", metadata.ir_version},
               {"opsets", metadata.opsets},
               {"properties", metadata.properties},
               {"weight_bytes", metadata.weight_bytes},
               {"inputs", array_of(result.model.inputs, describe_port)},
               {"outputs", array_of(result.model.outputs, describe_port)},
               {"operator_counts", metadata.operator_counts},
               {"problems", result.model.problems}};
  if (const auto& plan = result.plan) {
    json.update({{"device", plan->device},
                 {"planned_for", describe_inputs(result.inputs)},
                 {"steps", array_of(plan->steps, describe_step)},
                 {"original", describe_totals(plan->original)},
                 {"arena",
                  {{"bytes", plan->arena.bytes},
                   {"peak_live_bytes", plan->arena.peak_live_bytes},
                   {"peak_in_file_order", plan->arena.peak_in_file_order}}},
                 {"guards", plan->guards}});
    json.update(describe_totals(*plan));
    if (result.why) json.update({{"patches", plan->patches}, {"declined", plan->declined}});
  }
  print(json);
}

}  // namespace infer::cli
