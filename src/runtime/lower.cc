#include "runtime/lower.h"

#include <algorithm>

#include "core/graph_ops.h"
#include "core/job.h"
#include "core/order.h"
#include "ops/concat.h"
#include "ops/gather.h"
#include "runtime/kernel_pool.h"
#include "runtime/places.h"
#include "runtime/slot_table.h"
#include "runtime/step_order.h"

namespace infer {
namespace {

using Kind = Slot::Kind;
using Update = StateWiring::Update;

/// Whether a copy through this layout reorders axes, and not only skips or repeats elements.
bool is_transposed(const Layout& layout) {
  Shape steps;
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    if (layout.shape[axis] != 1 && layout.strides[axis] != 0) {
      steps.push_back(std::abs(layout.strides[axis].hint()));
    }
  }
  return !std::ranges::is_sorted(steps, std::greater{});
}

Kind kind_of(const Node& node) { return node.varies ? Kind::Arena : Kind::Hoisted; }

class Lowering {
 public:
  Lowering(std::span<const Node* const> order, std::span<const StateWiring> states,
           const Placement& placement, Joining joining, Plan& plan)
      : plan_(plan), placement_(placement), slots_(plan, placement.backends.device) {
    for (const StateWiring& state : states) add_state(state);
    find_places(order, joining, places_);
    plan.stages.emplace_back();
  }

  void add(const Node& node) {
    if (node.op.as<Const>()) return;
    if (node.op.as<Transfer>()) {
      // A transfer takes dense elements, so any copy is made on the side that they come from.
      slots_.set_side(placement_.of(node.inputs[0].node()));
      contiguous(node.inputs[0]);
    }
    slots_.set_side(placement_.of(node));
    if (const auto* input = node.op.as<Input>()) {
      if (operands_.contains(node.output())) return;  // It is a state.
      plan_.input_slots.push_back(slots_.add(Kind::Input, node.outputs[0], input->index));
      operands_[node.output()] = slots_.whole(plan_.input_slots.back());
    } else if (const auto* output = node.op.as<Output>()) {
      add_output(node.inputs[0], output->index);
    } else if (node.op.as<Measure>()) {
      plan_.stages.back().measured = contiguous(node.inputs[0]);
      plan_.stages.emplace_back();
    } else if (node.op.is_view()) {
      add_view(node);
    } else if (has_part_in_place(node)) {
      add_join(node);
    } else {
      add_compute(node);
    }
  }

  void finish() {
    slots_.list_fresh();
    if (plan_.is_probe) plan_.stages.pop_back();
  }

 private:
  void add_state(const StateWiring& state) {
    const Value input = state.input;
    const int slot = slots_.add_state(input, {state.fact.dtype, state.room});
    operands_[input] = {slot, state.layout_of(state.fact)};
    states_.emplace(state.output, &state);
    StateUse& use = plan_.states.emplace_back(slot);
    if (state.update != Update::Append) return;
    use.grown_length = state.next.size(*state.axis);
    if (state.next.node().varies) {
      places_.try_emplace(state.next, input, state.layout_of(state.next.fact()));
    }
  }

  /// The slot that holds the value in this place, if one does.
  std::optional<int> slot_in(const Place& place, Value value) const {
    const std::optional<int> home = slots_.home_of(place.whole);
    for (const auto* known : {&operands_, &moved_}) {
      const auto found = known->find(value);
      if (found != known->end() && plan_.home(found->second.slot) == home &&
          Place{place.whole, found->second.layout} == place) {
        return found->second.slot;
      }
    }
    return std::nullopt;
  }

  /// Copies the value to this place, unless it is there.
  int put(Value value, const Place& place) {
    if (const auto slot = slot_in(place, value)) return *slot;
    const Operand part = slots_.add_part(place);
    moved_.try_emplace(value, part);
    return add_copy(value, part.slot);
  }

  bool has_part_in_place(const Node& node) const {
    if (!node.op.as<Concat>() || !places_.contains(node.output())) return false;
    const auto is_elsewhere = [&](const Place& place, Value part) { return !slot_in(place, part); };
    return !std::ranges::equal(places_of_parts(node, places_.at(node.output())), node.inputs,
                               is_elsewhere);
  }

  /// A Concat that copies only the inputs which could not be written into it.
  void add_join(const Node& node) {
    const Place& place = places_.at(node.output());
    std::vector<int> parts;
    for (const Place& part : places_of_parts(node, place)) {
      parts.push_back(put(node.inputs[parts.size()], part));
    }
    const Operand& joined = operands_[node.output()] = slots_.add_part(place);
    plan_.slots[joined.slot].parts = std::move(parts);
  }

  Operand add_result(Value result, const Kernel& kernel) {
    const auto place = places_.find(result);
    if (place == places_.end() || place->second.whole == result ||
        result.node().outputs.size() > 1 ||
        !(place->second.layout.is_contiguous() || kernel.writes(place->second.layout))) {
      return slots_.whole(slots_.add(kind_of(result.node()), result.fact()));
    }
    return slots_.add_part(place->second);
  }

  Layout layout_of(Value value) const {
    return value.constant() ? Layout::of(value.constant()->view) : operands_.at(value).layout;
  }

  /// The value as it lies, whatever its strides.
  Operand operand(Value value) {
    const auto& constant = value.constant();
    if (!constant) return operands_.at(value);
    return {slots_.upload({constant->weight, {{constant->weight->size()}, {1}}, constant->dtype}),
            layout_of(value)};
  }

  Operand contiguous(Value value) {
    if (layout_of(value).is_contiguous()) return operand(value);
    if (value.constant()) return slots_.whole(slots_.upload(*value.constant()));
    const auto [copy, is_new] = copies_.try_emplace(value);
    if (is_new) {
      copy->second = slots_.whole(add_copy(value, slots_.add(kind_of(value.node()), value.fact())));
    }
    return copy->second;
  }

  int add_copy(Value value, int slot) {
    const Operand source = operand(value);
    add_step({.name = value.node().name,
              .op = is_transposed(source.layout) ? "Transpose" : Copy::kName,
              .kernel = kernels_.compile(Copy{}, {&value, 1}, slots_.side()),
              .inputs = {source},
              .outputs = {slot},
              .bytes_read = bytes_of(value.fact())});
    return slot;
  }

  void add_step(Step step) {
    step.is_on_host = slots_.is_off_device();
    step.inputs_like_result = slots_.inputs_like_result(step);
    const auto is_empty = [&](int slot) { return plan_.slots[slot].bytes == 0; };
    Stage& stage = plan_.stages.back();
    for (const int slot : step.outputs) slots_.note_written(slot);
    if (std::ranges::all_of(step.outputs, is_empty)) return;
    (plan_.slots[step.outputs[0]].kind == Kind::Hoisted ? stage.hoisted : stage.steps)
        .push_back(std::move(step));
  }

  void add_view(const Node& node) {
    Operand source = operand(node.inputs[0]);
    auto layout = node.op.view(source.layout);
    if (!layout) {
      source = contiguous(node.inputs[0]);
      layout = node.op.view(source.layout);
    }
    // The fact's sizes, which kernels were chosen by, may be spelled more simply than the op's.
    operands_[node.output()] = {
        source.slot, {node.outputs[0].shape, layout.value().strides, layout.value().offset}};
  }

  void add_compute(const Node& node) {
    const auto* transfer = node.op.as<Transfer>();
    Step step{.name = node.name,
              .op = node.op.name(),
              .kernel = transfer
                            ? transfer->kernel(placement_.backends.device, node.outputs[0].dtype)
                            : kernels_.for_node(node, slots_.side()),
              .flops = node.op.flops(node.inputs, node.outputs),
              .has_symbolic_settings = std::ranges::any_of(node.op.fields(), &Dim::formula)};
    for (int index = 0; index < std::ssize(node.inputs); ++index) {
      const Value input = node.inputs[index];
      const Layout layout = layout_of(input);
      if (step.kernel->holds(index)) {
        plan_.weights.push_back(input.constant().value().weight);
        step.inputs.push_back({Operand::kHeld, layout});
      } else {
        step.inputs.push_back(step.kernel->reads(index, layout) ? operand(input)
                                                                : contiguous(input));
      }
      step.bytes_read = step.bytes_read + bytes_of(input.fact());
    }
    if (node.op.as<Gather>()) {
      step.bytes_read = bytes_of(node.outputs[0]) + bytes_of(node.inputs[1].fact());
    }
    for (int index = 0; index < std::ssize(node.outputs); ++index) {
      const Value result = node.output(index);
      step.outputs.push_back((operands_[result] = add_result(result, *step.kernel)).slot);
    }
    add_step(std::move(step));
  }

  /// A step writes straight into an output, if the output is the whole of what it writes.
  void add_output(Value value, int index) {
    plan_.output_shapes.push_back(value.shape());
    const StateWiring* const state = states_.contains(index) ? states_.at(index) : nullptr;
    if (state && state->update == Update::Append) {
      put(value, {state->input, state->layout_of(value.fact())});
    }
    if (state && state->update != Update::Replace) return;
    if (!value.constant()) {
      const Layout& layout = operands_.at(value).layout;
      const int number = plan_.home(operands_.at(value).slot);
      Slot& slot = plan_.slots[number];
      const bool is_free = slot.kind == Kind::Arena || (slot.kind == Kind::Fresh && slot.index < 0);
      if (is_free && layout.is_contiguous() && slot.bytes == bytes_of(value.fact()) &&
          slots_.is_written_in_this_stage(number)) {
        slot.kind = Kind::Fresh;
        slot.index = index;
        return;
      }
    }
    add_copy(value, slots_.add(Kind::Fresh, value.fact(), index));
  }

  Plan& plan_;
  const Placement& placement_;
  SlotTable slots_;
  KernelPool kernels_;
  std::unordered_map<Value, Operand, ValueHash> operands_;
  std::unordered_map<Value, Operand, ValueHash> copies_;
  std::unordered_map<int, const StateWiring*> states_;  // By the numbers of their outputs.
  Places places_;
  std::unordered_map<Value, Operand, ValueHash> moved_;  // What `put` has copied.
};

void lower_nodes(std::span<const Node* const> order, std::span<const StateWiring> states,
                 const Placement& placement, Joining joining, Plan& plan) {
  Lowering lowering(order, states, placement, joining, plan);
  for (const Node* node : order) {
    poll_cancellation();
    at_place([&] { return cat(node->op.name(), " ", quote(node->name)); },
             [&] { lowering.add(*node); });
  }
  lowering.finish();
}

}  // namespace

void lower(std::span<const Node* const> roots, std::span<const StateWiring> states,
           const Placement& placement, Plan& plan) {
  const std::vector<const Node*> order = evaluation_order(roots);
  Plan copying = plan;
  lower_nodes(order, states, placement, Joining::InPlace, plan);
  const std::optional<JoinedPeak> joined = order_steps(plan);
  // A result lives from its first part on, which can cost far more than the copies would.
  constexpr int64_t kLeastSavingShare = 4;  // Less than a quarter is not worth the copies.
  const int64_t to_beat = joined ? joined->bytes - joined->bytes / kLeastSavingShare : 0;
  if (joined && joined->bytes_if_joined_late < to_beat) {
    lower_nodes(order, states, placement, Joining::ByCopying, copying);
    order_steps(copying);
    if (peak_of(copying) < to_beat) plan = std::move(copying);
  }
  for (Stage& stage : plan.stages) stage.blueprint = draw_blueprint(plan, stage);
}

}  // namespace infer
