#pragma once

#include <map>

#include "runtime/places.h"
#include "runtime/plan.h"

namespace infer {

Dim bytes_of(const Fact& fact);

/// The slots of a plan that is being lowered, whose last stage is the one in progress.
class SlotTable {
 public:
  SlotTable(Plan& plan, const Backend& device) : plan_(plan), device_(device) {}

  /// The back end that gets the slots which are added next. At first it is the plan's device.
  const Backend& side() const { return *side_; }
  void set_side(const Backend& side) { side_ = &side; }
  bool is_off_device() const { return side_ != &device_; }

  int add(Slot::Kind kind, const Fact& fact, int index = -1);
  /// The buffer of a state, in which places within `input` lie.
  int add_state(Value input, const Fact& room);
  /// A new slot that lies in this place.
  Operand add_part(const Place& place);
  int upload(const Constant& constant);

  Operand whole(int slot) const { return {slot, Layout::row_major(plan_.slots[slot].shape)}; }
  /// The slot of a `Place::whole`, if it has one yet.
  std::optional<int> home_of(Value whole) const;
  std::vector<int> inputs_like_result(const Step& step) const;

  void note_written(int slot) { stages_[slot] = plan_.stages.size() - 1; }
  bool is_written_in_this_stage(int slot) const {
    return stages_.at(slot) == plan_.stages.size() - 1;
  }
  /// Tells each stage which fresh tensors it writes.
  void list_fresh();

 private:
  Plan& plan_;
  const Backend& device_;
  const Backend* side_ = &device_;
  std::unordered_map<Value, int, ValueHash> homes_;
  std::map<int, size_t> stages_;  // By slot.
};

}  // namespace infer
