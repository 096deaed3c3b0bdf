#include "runtime/lower.h"

#include <algorithm>
#include <map>

#include "core/graph_ops.h"
#include "core/job.h"
#include "core/order.h"
#include "ops/concat.h"
#include "ops/gather.h"
#include "runtime/host_kernel.h"
#include "runtime/places.h"
#include "runtime/step_order.h"

namespace infer {
namespace {

using Kind = Slot::Kind;
using Update = StateWiring::Update;

/// A constant's plain elements on a device.
struct Uploaded final : WeightForm {
  Uploaded(const Tensor& values, const Backend& device)
      : buffer(device.upload(values.contiguous())) {}

  Buffer buffer;
};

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

Dim bytes_of(const Fact& fact) {
  return product(fact.shape) * static_cast<int64_t>(size_of(fact.dtype));
}

Dim bytes_of(Value value) { return bytes_of(value.fact()); }

Kind kind_of(const Node& node) { return node.varies ? Kind::Arena : Kind::Hoisted; }

class Lowering {
 public:
  Lowering(std::span<const Node* const> order, std::span<const StateWiring> states,
           const Backend& device, Joining joining, Plan& plan)
      : device_(device), plan_(plan) {
    for (const StateWiring& state : states) add_state(state);
    find_places(order, joining, places_);
    plan.stages.emplace_back();
  }

  void add(const Node& node) {
    if (node.op.as<Const>()) return;
    if (const auto* input = node.op.as<Input>()) {
      if (operands_.contains(node.output())) return;  // It is a state.
      plan_.input_slots.push_back(add_slot(Kind::Input, node.outputs[0], input->index));
      operands_[node.output()] = whole(plan_.input_slots.back());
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
    for (const auto& [slot, stage] : slot_stages_) {
      if (plan_.slots[slot].kind == Kind::Fresh) plan_.stages[stage].fresh_slots.push_back(slot);
    }
    if (plan_.is_probe) plan_.stages.pop_back();
    order_steps(plan_, plan_.symbols->hints());
    for (Stage& stage : plan_.stages) stage.blueprint = draw_blueprint(plan_, stage);
  }

 private:
  int add_slot(Kind kind, const Fact& fact, int index = -1) {
    if (kind == Kind::Arena && !is_plain(fact.dtype)) kind = Kind::Fresh;
    plan_.slots.push_back({kind, fact.dtype, fact.shape, bytes_of(fact), index});
    return static_cast<int>(plan_.slots.size()) - 1;
  }

  Operand whole(int slot) const { return {slot, Layout::row_major(plan_.slots[slot].shape)}; }

  void add_state(const StateWiring& state) {
    const Value input = state.input;
    const int slot = homes_[input] = add_slot(Kind::Input, {state.fact.dtype, state.room});
    operands_[input] = {slot, state.layout_of(state.fact)};
    states_.emplace(state.output, &state);
    StateUse& use = plan_.states.emplace_back(slot);
    if (state.update != Update::Append) return;
    use.grown_length = state.next.size(*state.axis);
    if (state.next.node().varies) {
      places_.try_emplace(state.next, input, state.layout_of(state.next.fact()));
    }
  }

  /// A new slot that lies in this place.
  Operand add_part(const Place& place) {
    const auto [home, is_new] = homes_.try_emplace(place.whole);
    if (is_new) {
      home->second = add_slot(Kind::Arena, place.whole.fact());
      slot_stages_[home->second] = plan_.stages.size() - 1;
    }
    const int slot = add_slot(Kind::Part, {plan_.slots[home->second].dtype, place.layout.shape});
    plan_.slots[slot].within = Operand{home->second, place.layout};
    return {slot, place.layout};
  }

  /// The slot that holds the value in this place, if one does.
  std::optional<int> slot_in(const Place& place, Value value) const {
    const auto home = homes_.find(place.whole);
    for (const auto* known : {&operands_, &moved_}) {
      const auto found = known->find(value);
      if (found != known->end() && home != homes_.end() &&
          plan_.home(found->second.slot) == home->second &&
          Place{place.whole, found->second.layout} == place) {
        return found->second.slot;
      }
    }
    return std::nullopt;
  }

  /// Copies the value to this place, unless it is there.
  int put(Value value, const Place& place) {
    if (const auto slot = slot_in(place, value)) return *slot;
    const Operand part = add_part(place);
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
    const Operand& joined = operands_[node.output()] = add_part(place);
    plan_.slots[joined.slot].parts = std::move(parts);
  }

  Operand add_result(Value result, const Kernel& kernel) {
    const auto place = places_.find(result);
    if (place == places_.end() || place->second.whole == result ||
        result.node().outputs.size() > 1 ||
        !(place->second.layout.is_contiguous() || kernel.writes(place->second.layout))) {
      return whole(add_slot(kind_of(result.node()), result.fact()));
    }
    return add_part(place->second);
  }

  Layout layout_of(Value value) const {
    return value.constant() ? Layout::of(value.constant()->view) : operands_.at(value).layout;
  }

  int upload(const Constant& constant) {
    const auto uploaded = constant.form<Uploaded>(cat("on ", device_.description()), device_);
    plan_.weights.push_back(constant.weight);
    const int slot = add_slot(Kind::Constant, {constant.dtype, to_dims(constant.view.shape)});
    plan_.slots[slot].constant = uploaded->buffer;
    return slot;
  }

  /// The value as it lies, whatever its strides.
  Operand operand(Value value) {
    const auto& constant = value.constant();
    if (!constant) return operands_.at(value);
    return {upload({constant->weight, {{constant->weight->size()}, {1}}, constant->dtype}),
            layout_of(value)};
  }

  Operand contiguous(Value value) {
    if (layout_of(value).is_contiguous()) return operand(value);
    if (value.constant()) return whole(upload(*value.constant()));
    const auto [copy, is_new] = copies_.try_emplace(value);
    if (is_new) {
      copy->second = whole(add_copy(value, add_slot(kind_of(value.node()), value.fact())));
    }
    return copy->second;
  }

  int add_copy(Value value, int slot) {
    const Operand source = operand(value);
    add_step({.name = value.node().name,
              .op = is_transposed(source.layout) ? "Transpose" : Copy::kName,
              .kernel = kernel_for(Copy{}, {&value, 1}),
              .inputs = {source},
              .outputs = {slot},
              .bytes_read = bytes_of(value)});
    return slot;
  }

  std::vector<int> inputs_like_result(const Step& step) const {
    const Slot& result = plan_.slots[step.outputs[0]];
    const auto home_of = [&](const Operand& input) {
      return input.slot == Operand::kHeld ? input.slot : plan_.home(input.slot);
    };
    std::vector<int> alike;
    for (int index = 0; index < std::ssize(step.inputs); ++index) {
      const Operand& input = step.inputs[index];
      if (input.slot == Operand::kHeld || input.layout.shape != result.shape) continue;
      const Slot& home = plan_.slots[home_of(input)];
      if (home.dtype == result.dtype && home.bytes == result.bytes &&
          input.layout.is_contiguous() &&
          std::ranges::count(step.inputs, home_of(input), home_of) == 1) {
        alike.push_back(index);
      }
    }
    return alike;
  }

  /// Nodes that differ only in the values of their inputs share a kernel, and so can share a
  /// launch.
  std::shared_ptr<const Kernel> kernel_for(const Op& op, Inputs inputs) {
    const auto is_known = [](Value input) { return input.constant() || input.fact().elements; };
    if (std::ranges::any_of(inputs, is_known)) return device_.compile(op, inputs);
    Dims key;
    flatten_fields(op, key);
    for (const Value& input : inputs) {
      flatten_fields(std::tie(input.fact().dtype, input.shape()), key);
    }
    std::shared_ptr<const Kernel>& kernel = kernels_[key];
    if (!kernel) kernel = device_.compile(op, inputs);
    return kernel;
  }

  void add_step(Step step) {
    step.inputs_like_result = inputs_like_result(step);
    const auto is_empty = [&](int slot) { return plan_.slots[slot].bytes == 0; };
    Stage& stage = plan_.stages.back();
    for (const int slot : step.outputs) slot_stages_[slot] = plan_.stages.size() - 1;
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
    const bool has_kernel = device_.accepts(node.op, node.inputs);
    Step step{
        .name = node.name,
        .op = node.op.name(),
        .kernel = has_kernel ? kernel_for(node.op, node.inputs) : make_host_kernel(device_, node),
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
      step.bytes_read = step.bytes_read + bytes_of(input);
    }
    if (node.op.as<Gather>()) step.bytes_read = bytes_of(node.output()) + bytes_of(node.inputs[1]);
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
      if (is_free && layout.is_contiguous() && slot.bytes == bytes_of(value) &&
          slot_stages_.at(number) == plan_.stages.size() - 1) {
        slot.kind = Kind::Fresh;
        slot.index = index;
        return;
      }
    }
    add_copy(value, add_slot(Kind::Fresh, value.fact(), index));
  }

  const Backend& device_;
  Plan& plan_;
  std::unordered_map<Value, Operand, ValueHash> operands_;
  std::unordered_map<Value, Operand, ValueHash> copies_;
  std::unordered_map<int, const StateWiring*> states_;  // By the numbers of their outputs.
  std::unordered_map<Dims, std::shared_ptr<const Kernel>, DimsHash> kernels_;
  Places places_;
  std::unordered_map<Value, int, ValueHash> homes_;      // The slot of each `Place::whole`.
  std::unordered_map<Value, Operand, ValueHash> moved_;  // What `put` has copied.
  std::map<int, size_t> slot_stages_;
};

void lower_nodes(std::span<const Node* const> order, std::span<const StateWiring> states,
                 const Backend& device, Joining joining, Plan& plan) {
  Lowering lowering(order, states, device, joining, plan);
  for (const Node* node : order) {
    poll_cancellation();
    at_place([&] { return cat(node->op.name(), " ", quote(node->name)); },
             [&] { lowering.add(*node); });
  }
  lowering.finish();
}

bool joins_in_arena(const Plan& plan) {
  return std::ranges::any_of(plan.slots, [&](const Slot& slot) {
    return slot.within && plan.slots[slot.within->slot].kind == Kind::Arena;
  });
}

}  // namespace

void lower(std::span<const Node* const> roots, std::span<const StateWiring> states,
           const Backend& device, Plan& plan) {
  const std::vector<const Node*> order = evaluation_order(roots);
  Plan copying = plan;
  lower_nodes(order, states, device, Joining::InPlace, plan);
  if (!joins_in_arena(plan)) return;
  // A result lives from its first part on, which can cost far more than the copies would.
  lower_nodes(order, states, device, Joining::ByCopying, copying);
  const Sizes sizes = plan.symbols->hints();
  const int64_t peak = peak_of(plan, sizes);
  constexpr int64_t kLeastSavingShare = 32;  // Less than a 32nd is not worth the copies.
  if (peak_of(copying, sizes) < peak - peak / kLeastSavingShare) plan = std::move(copying);
}

}  // namespace infer
