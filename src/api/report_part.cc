#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "api/graph_report.h"
#include "core/error.h"

namespace infer {
namespace {

using Marks = std::vector<bool>;
using Ends = std::vector<int> StepReport::*;

/// The tensors with these names.
Marks find_tensors(const GraphReport& graph, const std::vector<std::string>& names) {
  Marks found(graph.tensors.size());
  for (const std::string& name : names) {
    const auto has_name = [&](const TensorReport& tensor) {
      return std::ranges::count(tensor.names, name) > 0;
    };
    const auto tensor = std::ranges::find_if(graph.tensors, has_name);
    if (tensor == graph.tensors.end()) {
      fail(quote(name), " is neither an input of the model nor a tensor that it computes");
    }
    found[tensor - graph.tensors.begin()] = true;
  }
  return found;
}

/// Walks `steps` from the marked tensors, entering each step at one end and leaving it at the
/// other, and never through a tensor in `walls`. Returns the steps that it enters.
template <class Steps>
std::unordered_set<const StepReport*> spread(const Steps& steps, Marks marks, Ends in, Ends out,
                                             const Marks& walls) {
  std::unordered_set<const StepReport*> entered;
  for (const StepReport& step : steps) {
    if (std::ranges::none_of(step.*in, [&](int tensor) { return bool{marks[tensor]}; })) continue;
    entered.insert(&step);
    for (const int tensor : step.*out) marks[tensor] = marks[tensor] || !walls[tensor];
  }
  return entered;
}

/// Only the steps that `keeps` picks, and their tensors. A result that nothing left reads is an
/// output of the part.
template <class Keeps>
GraphReport narrowed(const GraphReport& whole, const Keeps& keeps) {
  GraphReport part;
  std::unordered_map<int, int> numbers;
  const auto renumber = [&](int& tensor) -> TensorReport& {
    const auto [entry, is_new] = numbers.try_emplace(tensor, std::ssize(part.tensors));
    if (is_new) part.tensors.push_back(whole.tensors[tensor]);
    return part.tensors[tensor = entry->second];
  };
  for (StepReport step : whole.steps | std::views::filter(keeps)) {
    for (int& tensor : step.inputs) {
      const bool is_output = whole.tensors[tensor].is_output;
      renumber(tensor).is_output = is_output;
    }
    for (int& tensor : step.outputs) renumber(tensor).is_output = true;
    part.steps.push_back(std::move(step));
  }
  // Where the part is cut off, a tensor with no name goes by its step.
  for (const StepReport& step : whole.steps) {
    for (const int tensor : step.outputs) {
      if (!numbers.contains(tensor)) continue;
      TensorReport& kept = part.tensors[numbers.at(tensor)];
      if (kept.names.empty() && (kept.is_output || !keeps(step))) {
        kept.names = {cat("from ", step.name)};
      }
    }
  }
  add_up(part);
  return part;
}

}  // namespace

PlanReport part_between(const PlanReport& whole, const std::vector<std::string>& from,
                        const std::vector<std::string>& to) {
  if (from.empty() && to.empty()) return whole;
  const GraphReport& graph = whole.original;
  const Marks starts = find_tensors(graph, from);
  const Marks ends = find_tensors(graph, to);
  const auto after =
      spread(graph.steps, starts, &StepReport::inputs, &StepReport::outputs, Marks(starts.size()));
  const auto before = spread(std::views::reverse(graph.steps), ends, &StepReport::outputs,
                             &StepReport::inputs, starts);

  PlanReport part = whole;
  part.original = narrowed(graph, [&](const StepReport& step) {
    return (from.empty() || after.contains(&step)) && (to.empty() || before.contains(&step));
  });
  if (part.original.steps.empty()) fail("no step lies between those tensors");
  std::unordered_set<std::string_view> nodes;
  for (const StepReport& step : part.original.steps) nodes.insert(step.name);
  static_cast<GraphReport&>(part) =
      narrowed(whole, [&](const StepReport& step) { return nodes.contains(step.name); });
  part.dot = to_dot(part);
  return part;
}

}  // namespace infer
