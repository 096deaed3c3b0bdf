#include "core/interpreter.h"

#include <algorithm>
#include <unordered_map>

#include "core/graph_ops.h"
#include "core/job.h"
#include "core/order.h"
#include "core/symbols.h"
#include "core/weight_store.h"

namespace infer {
namespace {

Tensor evaluate_view(const Op& op, const Tensor& input, const Sizes& sizes) {
  const auto layout = op.view(Layout::of({input.shape(), input.strides()}));
  if (!layout) return evaluate_view(op, input.clone(), sizes);
  auto [shape, strides, offset] = layout->bind(sizes);
  return input.view(std::move(shape), std::move(strides), offset);
}

std::vector<Tensor> evaluate_composite(const Op& op, std::span<const Tensor> inputs,
                                       const Sizes& sizes) {
  Symbols symbols;
  WeightStore weights;
  Graph graph(symbols, weights);
  Values sources;
  for (const Tensor& input : inputs) {
    sources.push_back(
        graph.add_input(int(sources.size()), {input.dtype(), to_dims(input.shape())}));
  }
  return interpret(op.decompose(sources), inputs, sizes);
}

}  // namespace

std::vector<Tensor> evaluate(const Op& op, std::span<const Tensor> inputs,
                             const std::vector<TensorType>& outputs, const Sizes& sizes) {
  poll_cancellation();
  const bool is_empty =
      std::ranges::all_of(outputs, [](const TensorType& type) { return volume(type.shape) == 0; });
  if (!is_empty && op.is_view()) return {evaluate_view(op, inputs[0], sizes)};
  if (!is_empty && op.is_composite()) return evaluate_composite(op, inputs, sizes);

  std::vector<Tensor> results;
  for (const auto& [dtype, shape] : outputs) results.push_back(Tensor::uninitialized(dtype, shape));
  if (is_empty) return results;
  std::vector<Tensor> contiguous;
  for (const Tensor& input : inputs) contiguous.push_back(input.contiguous());
  op.evaluate({contiguous, results, sizes});
  return results;
}

std::vector<Tensor> interpret(Inputs wanted, std::span<const Tensor> inputs, const Sizes& sizes) {
  std::vector<const Node*> roots;
  std::unordered_map<const Node*, int> readers;
  for (const Value& value : wanted) ++readers[roots.emplace_back(&value.node())];
  const std::vector<const Node*> order = evaluation_order(roots);
  for (const Node* node : order) {
    for (const Value& input : node->inputs) ++readers[&input.node()];
  }

  std::unordered_map<const Node*, std::vector<Tensor>> computed;
  const auto take = [&](Inputs values) {
    std::vector<Tensor> tensors;
    for (const Value& value : values) {
      tensors.push_back(computed.at(&value.node())[value.slot()]);
      if (--readers[&value.node()] == 0) computed.erase(&value.node());
    }
    return tensors;
  };
  for (const Node* node : order) {
    if (const auto* input = node->op.as<Input>()) {
      computed[node] = {inputs[input->index]};
    } else if (node->op.as<Const>()) {
      computed[node] = {node->outputs[0].constant->values()};
    } else {
      computed[node] =
          evaluate(node->op, take(node->inputs), types_of(node->outputs, sizes), sizes);
    }
  }
  return take(wanted);
}

}  // namespace infer
