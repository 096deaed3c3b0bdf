#include "runtime/binding.h"

#include <algorithm>

#include "runtime/launch.h"

namespace infer {

Binding::Binding(std::shared_ptr<const Plan> plan, Shape values, const Binding* previous,
                 const Binding* sibling)
    : plan_(std::move(plan)),
      stage_number_(previous ? previous->stage_number_ + 1 : 0),
      values_(std::move(values)) {
  const Blueprint& print = stage().blueprint;
  fixed_launches_ =
      sibling ? sibling->fixed_launches_
              : std::make_shared<const std::vector<Launch>>(bind_launches(print.fixed, {}));
  launches_ = bind_launches(print.varying, sizes());

  Arena arena{previous ? previous->arena_ : nullptr, demands()};
  if (sibling && sibling->arena_->previous == arena.previous &&
      sibling->arena_->demands == arena.demands) {
    arena_ = sibling->arena_;
  } else {
    place_blocks_in(arena);
    arena_ = std::make_shared<const Arena>(std::move(arena));
  }

  operands_.reserve(print.operands.size());
  for (const auto& [start, home, offset] : print.operands) {
    operands_.emplace_back(start).address.offset =
        (home < 0 ? 0 : arena_->offsets[home]) + sizes()(offset);
  }
  steps_.reserve(print.steps.size());
  for (std::span<const Reference> rest = operands_;
       const Blueprint::StepEntry& entry : print.steps) {
    const size_t at = steps_.size();
    steps_.push_back({&stage().steps[at], &launch_of(entry), rest.first(entry.operand_count),
                      arena_->scratch_offsets[at]});
    rest = rest.subspan(entry.operand_count);
  }
}

std::vector<Launch> Binding::bind_launches(const Blueprint::Launches& launches, Sizes sizes) const {
  std::vector<std::optional<SizedOperands>> operands(launches.layouts_count);
  std::vector<Launch> bound;
  bound.reserve(launches.list.size());
  for (const auto [at, layouts] : launches.list) {
    const Step& step = stage().steps[at];
    if (!operands[layouts]) operands[layouts].emplace(*plan_, step, sizes);
    bound.push_back(operands[layouts]->bind(step));
  }
  return bound;
}

const Launch& Binding::launch_of(const Blueprint::StepEntry& step) const {
  return (step.is_fixed ? *fixed_launches_ : launches_)[step.launch];
}

Shape Binding::demands() const {
  Shape all;
  all.reserve(stage().blueprint.varying_bytes.size() + 4 * launches_.size());
  for (const Dim& bytes : stage().blueprint.varying_bytes) {
    all.push_back(block_bytes(sizes()(bytes)));
  }
  for (const Launch& launch : launches_) {
    all.push_back(block_bytes(launch.scratch_bytes));
    all.push_back(std::ssize(launch.overwritable_inputs));
    all.insert(all.end(), launch.overwritable_inputs.begin(), launch.overwritable_inputs.end());
  }
  return all;
}

void Binding::place_blocks_in(Arena& arena) const {
  const std::vector<Step>& steps = stage().steps;
  BlockList list(*plan_, sizes(), static_cast<int>(steps.size()));
  if (arena.previous) {
    arena.bytes = arena.previous->bytes;
    for (const auto& [slot, block] : arena.previous->survivors) list.carry(slot, block);
  }
  std::vector<int> scratch_blocks(steps.size());
  for (size_t at = 0; at < steps.size(); ++at) {
    scratch_blocks[at] =
        list.add(steps[at], launch_of(stage().blueprint.steps[at]), steps[at].flushes);
  }
  const std::vector<Block> blocks = place_blocks(list.blocks());
  const auto offsets_of = [&](const std::vector<int>& numbers) {
    std::vector<size_t> offsets(numbers.size());
    std::ranges::transform(numbers, offsets.begin(), [&](int block) {
      return block == BlockList::kNone ? 0 : blocks[block].offset;
    });
    return offsets;
  };
  arena.bytes = std::max<size_t>(arena.bytes, arena_size(blocks));
  arena.offsets = offsets_of(list.blocks_of_slots());
  arena.scratch_offsets = offsets_of(scratch_blocks);
  for (const auto [slot, block] : list.survivors()) {
    arena.survivors.emplace_back(slot, blocks[block]);
  }
}

size_t Binding::memory_bytes() const {
  constexpr size_t kTypicalLaunch = 1024;
  return sizeof *this + (launches_.size() + fixed_launches_->size()) * kTypicalLaunch +
         steps_.size() * sizeof(BoundStep) + operands_.size() * sizeof(Reference) +
         (arena_->offsets.size() + values_.size()) * sizeof(size_t);
}

}  // namespace infer
