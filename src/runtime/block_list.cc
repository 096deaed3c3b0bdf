#include "runtime/block_list.h"

#include <algorithm>

namespace infer {

using Kind = Slot::Kind;

int64_t slot_bytes(const Slot& slot, const Sizes& sizes) {
  auto bytes = static_cast<int64_t>(size_of(slot.dtype));
  for (const Dim& size : slot.shape) bytes = checked_mul(bytes, sizes(size));
  return bytes;
}

BlockList::BlockList(const Plan& plan, Sizes sizes, int step_count)
    : plan_(plan), sizes_(sizes), step_count_(step_count), block_of_(plan.slots.size(), kNone) {}

int BlockList::open(int slot, int64_t bytes) {
  const int64_t room = checked_add(std::max<int64_t>(bytes, 1), kBlockAlignment - 1);
  blocks_.push_back({room - room % kBlockAlignment, now_, step_count_});
  owners_.push_back(slot);
  return static_cast<int>(blocks_.size()) - 1;
}

void BlockList::carry(int slot, const Block& placed) {
  block_of_[slot] = open(slot, placed.bytes);
  blocks_.back().offset = placed.offset;
}

int BlockList::add(const Step& step, const Launch& launch, std::span<const int> flushes) {
  if (const auto input = overwritten_slot(step, launch, flushes)) {
    owners_[block_of_[step.outputs[0]] = block_of_[*input]] = step.outputs[0];
  }
  for (const int output : step.outputs) {
    const int slot = plan_.home(output);
    if (plan_.slots[slot].kind == Kind::Arena && block_of_[slot] == kNone) {
      block_of_[slot] = open(slot, slot_bytes(plan_.slots[slot], sizes_));
    }
  }
  const int scratch = launch.scratch_bytes > 0 ? open(kNone, launch.scratch_bytes) : kNone;
  if (scratch != kNone) blocks_[scratch].last = now_;
  for (const int slot : flushes) {
    const int block = block_of_[slot];
    if (block != kNone && owners_[block] == slot) blocks_[block].last = now_;
  }
  ++now_;
  return scratch;
}

std::vector<BlockList::Survivor> BlockList::survivors() const {
  std::vector<Survivor> survivors;
  for (int block = 0; block < std::ssize(blocks_); ++block) {
    if (blocks_[block].last == step_count_) survivors.push_back({owners_[block], block});
  }
  return survivors;
}

/// An input that dies with the step, and whose place its first output can take.
std::optional<int> BlockList::overwritten_slot(const Step& step, const Launch& launch,
                                               std::span<const int> flushes) const {
  const Slot& output = plan_.slots[step.outputs[0]];
  if (output.kind != Kind::Arena) return std::nullopt;
  const auto home_of = [&](const Operand& input) {
    return input.slot == Operand::kHeld ? kNone : plan_.home(input.slot);
  };
  for (const int index : launch.overwritable_inputs) {
    const int slot = home_of(step.inputs[index]);
    if (std::ranges::count(flushes, slot) == 0 || plan_.slots[slot].kind != Kind::Arena ||
        plan_.slots[slot].dtype != output.dtype ||
        std::ranges::count(step.inputs, slot, home_of) != 1 ||
        slot_bytes(plan_.slots[slot], sizes_) != slot_bytes(output, sizes_)) {
      continue;
    }
    const auto [shape, strides, offset] = step.inputs[index].layout.bind(sizes_);
    if (shape == sizes_(output.shape) && is_row_major(shape, strides)) return slot;
  }
  return std::nullopt;
}

}  // namespace infer
