#include "runtime/slot_table.h"

#include <algorithm>

namespace infer {
namespace {

using Kind = Slot::Kind;

}  // namespace

Dim bytes_of(const Fact& fact) {
  return product(fact.shape) * static_cast<int64_t>(size_of(fact.dtype));
}

int SlotTable::add(Kind kind, const Fact& fact, int index) {
  if (kind == Kind::Arena && (!is_plain(fact.dtype) || is_off_device())) kind = Kind::Fresh;
  plan_.slots.push_back({kind, fact.dtype, fact.shape, bytes_of(fact), index, side_});
  return static_cast<int>(plan_.slots.size()) - 1;
}

int SlotTable::add_state(Value input, const Fact& room) {
  return homes_[input] = add(Kind::Input, room);
}

Operand SlotTable::add_part(const Place& place) {
  const auto [home, is_new] = homes_.try_emplace(place.whole);
  if (is_new) note_written(home->second = add(Kind::Arena, place.whole.fact()));
  const int slot = add(Kind::Part, {plan_.slots[home->second].dtype, place.layout.shape});
  plan_.slots[slot].within = Operand{home->second, place.layout};
  return {slot, place.layout};
}

int SlotTable::upload(const Constant& constant) {
  plan_.weights.push_back(constant.weight);
  const int slot = add(Kind::Constant, {constant.dtype, to_dims(constant.view.shape)});
  plan_.slots[slot].constant = uploaded(constant, *side_);
  return slot;
}

std::optional<int> SlotTable::home_of(Value whole) const {
  const auto home = homes_.find(whole);
  return home == homes_.end() ? std::nullopt : std::optional(home->second);
}

std::vector<int> SlotTable::inputs_like_result(const Step& step) const {
  const Slot& result = plan_.slots[step.outputs[0]];
  const auto home_slot = [&](const Operand& input) {
    return input.slot == Operand::kHeld ? input.slot : plan_.home(input.slot);
  };
  std::vector<int> alike;
  for (int index = 0; index < std::ssize(step.inputs); ++index) {
    const Operand& input = step.inputs[index];
    if (input.slot == Operand::kHeld || input.layout.shape != result.shape) continue;
    const Slot& home = plan_.slots[home_slot(input)];
    if (home.dtype == result.dtype && home.bytes == result.bytes && input.layout.is_contiguous() &&
        std::ranges::count(step.inputs, home_slot(input), home_slot) == 1) {
      alike.push_back(index);
    }
  }
  return alike;
}

void SlotTable::list_fresh() {
  for (const auto& [slot, stage] : stages_) {
    if (plan_.slots[slot].kind == Kind::Fresh) plan_.stages[stage].fresh_slots.push_back(slot);
  }
}

}  // namespace infer
