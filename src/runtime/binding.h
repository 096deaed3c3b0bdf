#pragma once

#include "runtime/arena_planner.h"
#include "runtime/plan.h"

namespace infer {

/// An address whose buffer may be known only when a call is under way.
struct Reference {
  static constexpr int kFixed = -1;
  static constexpr int kArena = -2;

  int base = kFixed;  ///< Else the slot, for inputs and fresh tensors.
  Address address;
};

struct BoundStep {
  const Step* step;
  Launch launch;
  std::vector<Reference> operands;  ///< Inputs, outputs, and last the scratch memory.
};

/// One stage of a plan, fitted to exact sizes: launches, offsets in the arena, and the results that
/// depend on sizes alone. It is immutable, and all contexts share it.
class Binding {
 public:
  /// `previous` is the binding of the stage before, or null.
  Binding(std::shared_ptr<const Plan> plan, const Binding* previous, Shape sizes,
          const Device& device);
  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;

  const Plan& plan() const { return *plan_; }
  size_t stage_number() const { return stage_number_; }
  const Stage& stage() const { return plan_->stages[stage_number_]; }
  const Shape& values() const { return values_; }
  Sizes sizes() const { return Sizes(values_); }

  const std::vector<BoundStep>& steps() const { return steps_; }
  size_t arena_bytes() const { return arena_.size(); }
  Reference reference(const Operand& operand) const;
  /// Roughly what keeping it costs.
  size_t memory_bytes() const;

 private:
  size_t slot_bytes(int slot) const;
  Launch bind_kernel(const Step& step) const;
  std::vector<Reference> references(const Step& step) const;
  std::optional<int> overwritten_slot(const BoundStep& bound) const;
  void run_hoisted(const Step& step, const Device& device);
  void place(const Step& step);

  std::shared_ptr<const Plan> plan_;
  size_t stage_number_ = 0;
  Shape values_;
  ArenaPlanner arena_;
  std::vector<size_t> offsets_;  // By slot.
  std::vector<Buffer> hoisted_;  // By slot.
  size_t hoisted_bytes_ = 0;
  std::vector<BoundStep> steps_;
};

/// Runs a step whose operands, in the order of `BoundStep`, are at these addresses.
void launch(const BoundStep& bound, std::span<const Address> addresses);

}  // namespace infer
