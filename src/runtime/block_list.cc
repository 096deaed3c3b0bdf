#include "runtime/block_list.h"

#include <algorithm>

namespace infer {

using Kind = Slot::Kind;

int64_t block_bytes(int64_t bytes) {
  return checked_add(bytes, kBlockAlignment - 1) / kBlockAlignment * kBlockAlignment;
}

BlockList::BlockList(const Plan& plan, Sizes sizes, int step_count)
    : plan_(plan), sizes_(sizes), step_count_(step_count), block_of_(plan.slots.size(), kNone) {
  blocks_.reserve(2 * size_t(step_count));  // Most steps have a result and scratch memory at most.
  owners_.reserve(blocks_.capacity());
}

int BlockList::open(int slot, int64_t bytes) {
  blocks_.push_back({block_bytes(std::max<int64_t>(bytes, 1)), now_, step_count_});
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
      block_of_[slot] = open(slot, sizes_(plan_.slots[slot].bytes));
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
  if (plan_.slots[step.outputs[0]].kind != Kind::Arena) return std::nullopt;
  for (const int index : launch.overwritable_inputs) {
    if (std::ranges::count(step.inputs_like_result, index) == 0) continue;
    const int slot = plan_.home(step.inputs[index].slot);
    if (plan_.slots[slot].kind == Kind::Arena && std::ranges::count(flushes, slot) > 0) return slot;
  }
  return std::nullopt;
}

}  // namespace infer
