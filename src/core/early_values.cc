#include "core/early_values.h"

#include <algorithm>
#include <numeric>

#include "core/interpreter.h"
#include "core/weight_store.h"

namespace infer {
namespace {

/// Runs an operator that only moves elements on their positions in a table, and so learns where
/// each `Dim` goes.
std::optional<Dims> moved_elements(const Op& op, Inputs inputs, const Fact& output) {
  if (!output.can_track_elements() || !to_constants(op.fields())) return std::nullopt;
  bool moves_any = false;
  for (int index = 0; index < std::ssize(inputs); ++index) {
    const Fact& input = inputs[index].fact();
    if (op.moves(index) ? !input.elements : !input.constant) return std::nullopt;
    moves_any = moves_any || op.moves(index);
  }
  if (!moves_any) return std::nullopt;

  Dims table;
  std::vector<Tensor> tensors;
  for (int index = 0; index < std::ssize(inputs); ++index) {
    const Fact& input = inputs[index].fact();
    if (!op.moves(index)) {
      tensors.push_back(input.constant->values());
      continue;
    }
    const Tensor& positions =
        tensors.emplace_back(Tensor::uninitialized(DType::I64, hints(input.shape)));
    std::iota(positions.mutable_values<int64_t>().begin(),
              positions.mutable_values<int64_t>().end(), std::ssize(table));
    table.insert(table.end(), input.elements->begin(), input.elements->end());
  }
  const Tensor moved =
      evaluate(op, tensors, {{DType::I64, hints(output.shape)}}, Sizes())[0].contiguous();
  Dims elements;
  for (const int64_t position : moved.values<int64_t>()) elements.push_back(table[position]);
  return elements;
}

bool is_small(const Fact& fact) { return volume(hints(fact.shape)) <= kTrackedElements; }

std::optional<Constant> viewed_constant(const Op& op, const Constant& input) {
  const auto layout = op.view(Layout::of(input.view));
  if (!layout) return std::nullopt;
  return Constant{input.weight, layout->bind(Sizes()), input.dtype};
}

}  // namespace

bool is_foldable(const Op& op, Inputs inputs, const Facts& outputs) {
  return !op.is_impure() && !inputs.empty() && !outputs.empty() &&
         std::ranges::none_of(outputs, is_container, &Fact::dtype) &&
         std::ranges::all_of(inputs, [](Value input) { return input.constant().has_value(); }) &&
         std::ranges::all_of(outputs,
                             [](const Fact& f) { return to_constants(f.shape).has_value(); }) &&
         to_constants(op.fields());
}

Values fold(Graph& graph, const Op& op, Inputs inputs, const Facts& outputs) {
  if (op.is_view()) {
    if (auto constant = viewed_constant(op, *inputs[0].constant())) {
      return {graph.add_constant(std::move(*constant))};
    }
  }
  Values values;
  for (Constant& constant : graph.weights().fold(op, inputs, outputs)) {
    values.push_back(graph.add_constant(std::move(constant)));
  }
  return values;
}

Values early_values(Graph& graph, const Op& op, Inputs inputs, const Facts& outputs) {
  if (outputs.size() == 1 && outputs[0].elements) {
    return {graph.add_dims(*outputs[0].elements, hints(outputs[0].shape), outputs[0].dtype)};
  }
  if (is_foldable(op, inputs, outputs) &&
      (op.is_view() || std::ranges::all_of(outputs, is_small))) {
    return fold(graph, op, inputs, outputs);
  }
  if (outputs.size() != 1) return {};
  if (auto elements = moved_elements(op, inputs, outputs[0])) {
    return {graph.add_dims(std::move(*elements), hints(outputs[0].shape), outputs[0].dtype)};
  }
  return {};
}

}  // namespace infer
