#include "runtime/plan_builder.h"

#include "core/graph_ops.h"
#include "ops/views.h"
#include "runtime/lower.h"

namespace infer {
namespace {

Value last_position(Value x, const Port& port) {
  if (x.rank() < 2) fail("output ", quote(port.name), " of shape ", x.shape(), " has no positions");
  const Dim count = x.size(-2);
  return count == 0 ? x : slice(x, x.rank() - 2, count - 1, 1);
}

void add_outputs(Graph& graph, const Call& call, Inputs inputs) {
  std::vector<int> numbers;
  for (const Wanted& wanted : call.wanted) numbers.push_back(wanted.output);
  const Values outputs = call.source->build(graph, inputs, numbers);
  for (size_t index = 0; index < outputs.size(); ++index) {
    const Port& port = call.source->outputs()[numbers[index]];
    graph.add_output(call.wanted[index].is_last_position ? last_position(outputs[index], port)
                                                         : outputs[index]);
  }
}

/// The error with the shapes that led to it, since the node that it names may be far from them.
Error with_input_shapes(const Error& error, const Source& source, const Call& call) {
  constexpr size_t kMostListed = 6;
  std::vector<std::string> shapes;
  for (size_t index = 0; index < call.inputs.size() && shapes.size() < kMostListed; ++index) {
    if (call.has_input(index)) {
      shapes.push_back(cat(quote(source.inputs()[index].name), " ", call.inputs[index].shape()));
    }
  }
  if (error.kind() != Error::Kind::Invalid || shapes.empty()) return error;
  return Error(cat(error.what(), " (with the inputs ", join(shapes, ", "), ")"));
}

/// The measurements up to the one whose symbols were the first to be guessed.
std::vector<const Node*> probe_roots(const Graph& graph) {
  std::vector<const Node*> roots = graph.roots();
  std::erase_if(roots, [&](const Node* root) {
    const auto* measure = root->op.as<Measure>();
    return !measure || measure->first_symbol > graph.first_guess;
  });
  return roots;
}

/// An estimate, since kernels do not tell their sizes.
size_t structure_bytes(const Plan& plan) {
  constexpr size_t kTypicalPlan = 4096;
  constexpr size_t kTypicalSlot = 1024;  // With its step and kernel.
  constexpr size_t kTypicalSymbol = 4096;
  constexpr size_t kTypicalLine = 128;
  return kTypicalPlan + plan.slots.size() * kTypicalSlot + plan.symbols->count() * kTypicalSymbol +
         (plan.log.patches.size() + plan.log.declined.size()) * kTypicalLine;
}

}  // namespace

Values add_inputs(Graph& graph, const Call& call) {
  const Source& source = *call.source;
  Values inputs(source.inputs().size());
  for (int index = 0; index < std::ssize(inputs); ++index) {
    if (!call.has_input(index)) continue;
    const Port& port = source.inputs()[index];
    Fact fact{call.inputs[index].dtype()};
    for (const int64_t size : call.inputs[index].shape()) {
      const int axis = fact.rank();
      fact.shape.push_back(is_open_axis(port, axis)
                               ? graph.symbols().add(cat(port.name, ".shape[", axis, "]"), size)
                               : size);
    }
    graph.set_name(port.name);
    inputs[index] = graph.add_input(index, std::move(fact));
  }
  return inputs;
}

std::shared_ptr<Plan> build_plan(const PlanRequest& request) {
  const auto& [weights, backends, rewrite, call, sizes] = request;
  const Source& source = *call.source;
  auto plan = std::make_shared<Plan>();
  plan->source = call.source;
  plan->signature = call.signature;
  plan->symbols = std::make_shared<Symbols>();
  Graph graph(*plan->symbols, weights);
  graph.occasion = {call.inputs, sizes};
  const Values inputs = add_inputs(graph, call);
  std::vector<StateWiring> states = add_states(call, inputs);
  try {
    add_outputs(graph, call, inputs);
  } catch (const Error& error) {
    if (!graph.first_guess || error.kind() == Error::Kind::Cancelled) {
      throw with_input_shapes(error, source, call);
    }
    plan->is_probe = true;
  }
  if (!plan->is_probe) find_stand_ins(graph, call, states);
  plan->log = rewrite(graph);
  const Placement placement(graph, states, backends);
  if (!plan->is_probe) find_updates(graph, call, states);
  lower(plan->is_probe ? probe_roots(graph) : graph.roots(), states, placement, *plan);
  plan->memory_bytes = structure_bytes(*plan);
  return plan;
}

}  // namespace infer
