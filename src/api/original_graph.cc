#include "api/original_graph.h"

#include <algorithm>

#include "api/graph_report.h"
#include "core/graph_ops.h"
#include "core/order.h"
#include "ops/gather.h"
#include "ops/views.h"
#include "runtime/plan_builder.h"

namespace infer {
namespace {

/// No engine copies for these, so charging for them would flatter the optimizer.
bool is_free(const Op& op) { return op.as<Reshape>() || op.as<Broadcast>(); }

int64_t bytes_read_by(const Node& node) {
  const int64_t result = node.outputs[0].typical_bytes();
  if (node.op.is_view()) return result;
  if (node.op.as<Gather>()) return result + node.inputs[1].fact().typical_bytes();
  int64_t bytes = 0;
  for (const Value& input : node.inputs) bytes += input.fact().typical_bytes();
  return bytes;
}

}  // namespace

OriginalGraph::OriginalGraph(const Engine& engine, const NamedTensors& inputs, const Shape& sizes)
    : source_(engine.source()) {
  Call call{engine.shared_source()};
  engine.checker().fill(inputs, {}, call);
  graph_.occasion = {call.inputs, sizes};
  for (const Value& output : source_.build_named(graph_, add_inputs(graph_, call), names_)) {
    graph_.add_output(output);
  }
}

GraphReport OriginalGraph::report() const {
  std::vector<const Node*> nodes = evaluation_order(graph_.roots());
  std::ranges::sort(nodes, {}, &Node::id);

  GraphReportBuilder builder;
  std::unordered_map<Value, int, ValueHash> numbers;
  const auto tensor_of = [&](Value value) {
    const auto [entry, is_new] = numbers.try_emplace(value);
    if (is_new) entry->second = builder.add_tensor({value.dtype(), hints(value.shape())});
    return entry->second;
  };
  for (const Node* node : nodes) {
    if (const auto* input = node->op.as<Input>()) {
      builder.name_input(tensor_of(node->output()), source_.inputs()[input->index].name);
    } else if (const auto* output = node->op.as<Output>()) {
      builder.name_output(tensor_of(node->inputs[0]), source_.outputs()[output->index].name);
    } else if (!node->outputs.empty() && !node->op.as<Const>()) {
      StepReport step{.name = node->name, .op = std::string(node->op.name())};
      for (const Value& operand : node->inputs) {
        if (!operand.produced_by<Const>()) step.inputs.push_back(tensor_of(operand));
      }
      for (int slot = 0; slot < std::ssize(node->outputs); ++slot) {
        step.outputs.push_back(tensor_of(node->output(slot)));
      }
      step.flops = node->op.flops(node->inputs, node->outputs).hint();
      if (!is_free(node->op)) {
        step.bytes_read = bytes_read_by(*node);
        for (const Fact& fact : node->outputs) step.bytes_written += fact.typical_bytes();
      } else if (!step.inputs.empty()) {
        builder.share_memory(step.outputs[0], step.inputs[0]);
      }
      builder.add_step(std::move(step));
    }
  }
  for (const auto& [name, value] : names_) {
    if (numbers.contains(value)) builder.name(numbers.at(value), name);
  }
  return std::move(builder).finish();
}

}  // namespace infer
