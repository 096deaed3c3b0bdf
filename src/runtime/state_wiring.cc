#include "runtime/state_wiring.h"

#include "core/graph_ops.h"
#include "core/symbols.h"
#include "ops/concat.h"
#include "runtime/state_ports.h"

namespace infer {
namespace {

/// A merged decoder's later steps return an empty constant in place of the cache that they only
/// read. It cannot be meant as the next state, since the model declares that axis to be another
/// size.
bool is_stand_in(const StateWiring& state, const Call& call, const std::vector<bool>& is_state) {
  if (!state.input || !state.next.constant() || state.fact.is_empty()) return false;
  const auto& declared = call.source->inputs()[state.input.produced_by<Input>()->index].shape;
  if (!declared || std::ssize(*declared) != state.next.rank()) return false;
  for (int axis = 0; axis < state.next.rank(); ++axis) {
    if (axis == state.axis || state.next.size(axis) != 0) continue;
    if ((*declared)[axis].size || namesake(call, is_state, (*declared)[axis])) return true;
  }
  return false;
}

bool starts_with_input(const StateWiring& state) {
  if (!state.axis || state.next.dtype() != state.fact.dtype ||
      state.next.rank() != state.fact.rank()) {
    return false;
  }
  Dims before = state.next.shape();
  before[*state.axis] = 0;
  if (before == state.fact.shape) return true;
  Value first = state.next;
  while (first.node().op == Concat{*state.axis}) first = first.operand(0);
  return first == state.input;
}

/// Room has to be made before the run measures anything.
bool is_known_early(Dim size, const Call& call) {
  return !size.formula() || size.formula()->last_symbol < std::ssize(call.sizes);
}

}  // namespace

std::vector<StateWiring> add_states(const Call& call, Inputs inputs) {
  std::vector<StateWiring> states;
  for (const Wanted& wanted : call.wanted) {
    if (!wanted.state_input) continue;
    const Value input = inputs[*wanted.state_input];
    const Fact fact = input ? input.fact() : Fact();
    StateWiring& state = states.emplace_back(input, fact, wanted.state_axis, fact.shape);
    if (!state.axis) continue;
    Symbols& symbols = input.graph().symbols();
    if (wanted.capacity_symbol == symbols.count()) {
      symbols.add(cat(input.node().name, ".room"), call.sizes[wanted.capacity_symbol]);
    }
    state.room[*state.axis] = symbols.at(wanted.capacity_symbol) - kCapacityBias;
  }
  return states;
}

void find_stand_ins(const Graph& graph, const Call& call, std::span<StateWiring> states) {
  std::vector<bool> is_state(call.inputs.size());
  for (const Wanted& wanted : std::span(call.wanted).last(states.size())) {
    is_state[wanted.state_input.value()] = true;
  }
  const Values outputs = graph.outputs();
  for (int output = static_cast<int>(outputs.size() - states.size()); StateWiring& state : states) {
    state.output = output++;
    state.next = outputs[state.output];
    state.has_stand_in = is_stand_in(state, call, is_state);
  }
}

void find_updates(const Graph& graph, const Call& call, std::span<StateWiring> states) {
  const Values outputs = graph.outputs();
  for (StateWiring& state : states) {
    state.next = outputs[state.output];
    if (state.next == state.input || state.has_stand_in) continue;
    state.update = starts_with_input(state) && is_known_early(state.next.size(*state.axis), call)
                       ? StateWiring::Update::Append
                       : StateWiring::Update::Replace;
  }
}

}  // namespace infer
