#include "runtime/binding.h"

#include <algorithm>

#include "core/machine.h"

namespace infer {
namespace {

using Kind = Slot::Kind;

std::string place_of(const Step& step) { return cat(step.op, " ", quote(step.name)); }

}  // namespace

void launch(const BoundStep& bound, std::span<const Address> addresses) {
  const size_t inputs = bound.step->inputs.size();
  const Frame frame{addresses.first(inputs), addresses.subspan(inputs, bound.step->outputs.size()),
                    addresses.back()};
  at_place([&] { return place_of(*bound.step); }, [&] { bound.launch.run(frame); });
}

Binding::Binding(std::shared_ptr<const Plan> plan, const Binding* previous, Shape sizes,
                 const Device& device)
    : plan_(std::move(plan)), values_(std::move(sizes)) {
  if (previous) {
    stage_number_ = previous->stage_number_ + 1;
    arena_ = previous->arena_;
    offsets_ = previous->offsets_;
    hoisted_ = previous->hoisted_;
    hoisted_bytes_ = previous->hoisted_bytes_;
  }
  offsets_.resize(plan_->slots.size());
  hoisted_.resize(plan_->slots.size());
  for (const Step& step : stage().hoisted) run_hoisted(step, device);
  steps_.reserve(stage().steps.size());
  for (const Step& step : stage().steps) place(step);
}

size_t Binding::slot_bytes(int slot) const {
  const Slot& described = plan_->slots[slot];
  return checked_mul(volume(sizes()(described.shape)),
                     static_cast<int64_t>(size_of(described.dtype)));
}

Reference Binding::reference(const Operand& operand) const {
  if (operand.slot == Operand::kHeld) return {};
  const Slot& slot = plan_->slots[operand.slot];
  const size_t offset = sizes()(operand.layout.offset) * size_of(slot.dtype);
  switch (slot.kind) {
    case Kind::Constant: return {Reference::kFixed, {slot.constant.get(), offset}};
    case Kind::Hoisted: return {Reference::kFixed, {hoisted_[operand.slot].get(), offset}};
    case Kind::Arena: return {Reference::kArena, {nullptr, offsets_[operand.slot] + offset}};
    default: return {operand.slot, {nullptr, offset}};
  }
}

Launch Binding::bind_kernel(const Step& step) const {
  std::vector<Strided> inputs;
  std::vector<Shape> outputs;
  for (const Operand& input : step.inputs) inputs.push_back(input.layout.bind(sizes()));
  for (const int slot : step.outputs) {
    // A kernel may list its work as it binds, which would exhaust memory before any tensor did.
    if (slot_bytes(slot) > usable_memory()) {
      throw Error(cat(place_of(step), ": out of memory: its result needs ", slot_bytes(slot),
                      " bytes, and the process can get ", usable_memory()),
                  Error::Kind::OutOfMemory);
    }
    outputs.push_back(sizes()(plan_->slots[slot].shape));
  }
  return at_place(
      [&] { return place_of(step); },
      [&] { return step.kernel->bind({inputs, outputs, sizes(), row_major_strides(outputs[0])}); });
}

std::vector<Reference> Binding::references(const Step& step) const {
  std::vector<Reference> operands;
  operands.reserve(step.inputs.size() + step.outputs.size() + 1);
  for (const Operand& input : step.inputs) operands.push_back(reference(input));
  for (const int slot : step.outputs) operands.push_back(reference({slot}));
  return operands;
}

void Binding::run_hoisted(const Step& step, const Device& device) {
  for (const int number : step.outputs) {
    const Slot& slot = plan_->slots[number];
    hoisted_[number] =
        is_plain(slot.dtype)
            ? device.allocate(slot_bytes(number))
            : device.stand_in(Tensor::uninitialized(slot.dtype, sizes()(slot.shape)));
    hoisted_bytes_ += slot_bytes(number);
  }
  const BoundStep bound{&step, bind_kernel(step), references(step)};
  const Buffer scratch = device.allocate(bound.launch.scratch_bytes);
  std::vector<Address> addresses;
  for (const Reference& operand : bound.operands) addresses.push_back(operand.address);
  addresses.push_back({scratch.get()});
  launch(bound, addresses);
  device.finish();
  for (const int slot : step.flushes) {
    hoisted_[slot].reset();
    hoisted_bytes_ -= slot_bytes(slot);
  }
}

/// An input that dies with the step, and whose place its first output can take.
std::optional<int> Binding::overwritten_slot(const BoundStep& bound) const {
  const Step& step = *bound.step;
  const Slot& output = plan_->slots[step.outputs[0]];
  for (const int index : bound.launch.overwritable_inputs) {
    const auto& [slot, layout] = step.inputs[index];
    if (output.kind != Kind::Arena || std::ranges::count(step.flushes, slot) == 0 ||
        plan_->slots[slot].kind != Kind::Arena || plan_->slots[slot].dtype != output.dtype ||
        std::ranges::count(step.inputs, slot, &Operand::slot) != 1) {
      continue;
    }
    const auto [shape, strides, offset] = layout.bind(sizes());
    if (shape == sizes()(output.shape) && is_row_major(shape, strides) &&
        slot_bytes(slot) == slot_bytes(step.outputs[0])) {
      return slot;
    }
  }
  return std::nullopt;
}

void Binding::place(const Step& step) {
  const auto is_in_arena = [&](int slot) { return plan_->slots[slot].kind == Kind::Arena; };
  BoundStep& bound = steps_.emplace_back(BoundStep{&step, bind_kernel(step)});
  const std::optional<int> overwritten = overwritten_slot(bound);
  for (const int slot : step.outputs) {
    if (!is_in_arena(slot)) continue;
    offsets_[slot] = overwritten && slot == step.outputs[0] ? offsets_[*overwritten]
                                                            : arena_.take(slot_bytes(slot));
  }
  bound.operands = references(step);
  Reference& scratch = bound.operands.emplace_back(Reference{Reference::kArena});
  if (bound.launch.scratch_bytes > 0) {
    arena_.release(scratch.address.offset = arena_.take(bound.launch.scratch_bytes));
  }
  for (const int slot : step.flushes) {
    if (is_in_arena(slot) && slot != overwritten) arena_.release(offsets_[slot]);
  }
}

size_t Binding::memory_bytes() const {
  constexpr size_t kTypicalStep = 1024;
  return sizeof *this + hoisted_bytes_ + steps_.size() * kTypicalStep +
         offsets_.size() * (sizeof(size_t) + sizeof(Buffer));
}

}  // namespace infer
