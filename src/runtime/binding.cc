#include "runtime/binding.h"

#include <algorithm>

#include "core/machine.h"

namespace infer {
namespace {

using Kind = Slot::Kind;

std::string place_of(const Step& step) { return cat(step.op, " ", quote(step.name)); }

}  // namespace

Launch bind_kernel(const Plan& plan, const Step& step, Sizes sizes) {
  if (step.is_fixed) sizes = {};
  std::vector<Strided> inputs;
  std::vector<Shape> outputs;
  for (const Operand& input : step.inputs) inputs.push_back(input.layout.bind(sizes));
  for (const int slot : step.outputs) {
    // A kernel may list its work as it binds, which would exhaust memory before any tensor did.
    if (const size_t bytes = slot_bytes(plan.slots[slot], sizes); bytes > usable_memory()) {
      throw Error(cat(place_of(step), ": out of memory: its result needs ", bytes,
                      " bytes, and the process can get ", usable_memory()),
                  Error::Kind::OutOfMemory);
    }
    outputs.push_back(sizes(plan.slots[slot].shape));
  }
  const auto& within = plan.slots[step.outputs[0]].within;
  const BoundOperands operands{
      inputs, outputs, sizes,
      within ? sizes(within->layout.strides) : row_major_strides(outputs[0])};
  return at_place([&] { return place_of(step); }, [&] { return step.kernel->bind(operands); });
}

void run_step(const Step& step, const Launch& launch, std::span<const Address> addresses) {
  const size_t inputs = step.inputs.size();
  const Frame frame{addresses.first(inputs), addresses.subspan(inputs, step.outputs.size()),
                    addresses.back()};
  at_place([&] { return place_of(step); }, [&] { launch.run(frame); });
}

Binding::Binding(std::shared_ptr<const Plan> plan, Shape values, const Binding* previous,
                 const Binding* sibling)
    : plan_(std::move(plan)),
      stage_number_(previous ? previous->stage_number_ + 1 : 0),
      values_(std::move(values)) {
  BlockList list(*plan_, sizes(), static_cast<int>(stage().steps.size()));
  if (previous) {
    arena_bytes_ = previous->arena_bytes_;
    for (const auto [slot, block] : previous->survivors_)
      list.carry(slot, previous->blocks_[block]);
  }
  std::vector<int> scratch_blocks;
  steps_.reserve(stage().steps.size());
  for (const Step& step : stage().steps) {
    steps_.push_back({&step, sibling && step.is_fixed ? sibling->steps_[steps_.size()].launch
                                                      : std::make_shared<const Launch>(
                                                            bind_kernel(*plan_, step, sizes()))});
    scratch_blocks.push_back(list.add(step, *steps_.back().launch, step.flushes));
  }
  place(list, sibling);

  for (auto scratch = scratch_blocks.begin(); auto& [step, launch, operands] : steps_) {
    operands.reserve(step->inputs.size() + step->outputs.size() + 1);
    for (const Operand& input : step->inputs) operands.push_back(reference(input, list));
    for (const int slot : step->outputs) {
      const auto& within = plan_->slots[slot].within;
      operands.push_back(within ? reference(*within, list) : reference({slot}, list));
    }
    Reference& room = operands.emplace_back(Reference{Reference::kArena});
    if (const int block = *scratch++; block != BlockList::kNone) {
      room.address.offset = blocks_[block].offset;
    }
  }
  if (stage().measured) measured_ = reference(*stage().measured, list);
}

void Binding::place(const BlockList& list, const Binding* sibling) {
  const auto is_met_by = [](Block needed, const Block& placed) {
    if (needed.offset == Block::kUnplaced) needed.offset = placed.offset;
    return needed == placed;
  };
  blocks_ = sibling && std::ranges::equal(list.blocks(), sibling->blocks_, is_met_by)
                ? sibling->blocks_
                : place_blocks(list.blocks());
  survivors_ = list.survivors();
  arena_bytes_ = std::max<size_t>(arena_bytes_, arena_size(blocks_));
}

Reference Binding::reference(const Operand& operand, const BlockList& list) const {
  if (operand.slot == Operand::kHeld) return {};
  const int home = plan_->home(operand.slot);
  const Slot& slot = plan_->slots[home];
  size_t offset = sizes()(operand.layout.offset) * size_of(slot.dtype);
  if (slot.kind == Kind::Constant) return {Reference::kFixed, {slot.constant.get(), offset}};
  if (slot.kind != Kind::Arena) return {home, {nullptr, offset}};
  if (const int block = list.block_of(home); block != BlockList::kNone) {
    offset += blocks_[block].offset;
  }
  return {Reference::kArena, {nullptr, offset}};
}

size_t Binding::memory_bytes() const {
  constexpr size_t kTypicalStep = 1024;
  return sizeof *this + steps_.size() * kTypicalStep + blocks_.size() * sizeof(Block);
}

}  // namespace infer
