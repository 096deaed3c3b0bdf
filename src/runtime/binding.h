#pragma once

#include "runtime/block_list.h"

namespace infer {

/// An address whose buffer may be known only when a call is under way.
struct Reference {
  static constexpr int kFixed = -1;
  static constexpr int kArena = -2;

  int base = kFixed;  ///< Else the slot, for a tensor that the call itself holds.
  Address address;
};

struct BoundStep {
  const Step* step;
  std::shared_ptr<const Launch> launch;
  std::vector<Reference> operands;  ///< Inputs, outputs, and last the scratch memory.
};

/// One stage of a plan, fitted to exact sizes: its launches, and their offsets in the arena. It is
/// immutable, and all contexts share it.
class Binding {
 public:
  /// `previous` is the binding of the stage before. `sibling` is one of this stage for other sizes,
  /// from which it takes whatever they leave unchanged. Either may be null.
  Binding(std::shared_ptr<const Plan> plan, Shape sizes, const Binding* previous,
          const Binding* sibling);
  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;

  const Plan& plan() const { return *plan_; }
  const std::shared_ptr<const Plan>& shared_plan() const { return plan_; }
  size_t stage_number() const { return stage_number_; }
  const Stage& stage() const { return plan_->stages[stage_number_]; }
  const Shape& values() const { return values_; }
  Sizes sizes() const { return Sizes(values_); }

  const std::vector<BoundStep>& steps() const { return steps_; }
  /// Where the stage's `measured` lies, if it has one.
  const Reference& measured() const { return measured_; }
  /// For this stage and all before it.
  size_t arena_bytes() const { return arena_bytes_; }
  /// Roughly what keeping it costs.
  size_t memory_bytes() const;

 private:
  void place(const BlockList& list, const Binding* sibling);
  Reference reference(const Operand& operand, const BlockList& list) const;

  std::shared_ptr<const Plan> plan_;
  size_t stage_number_;
  Shape values_;
  std::vector<BoundStep> steps_;
  Reference measured_;
  std::vector<Block> blocks_;
  std::vector<BlockList::Survivor> survivors_;
  size_t arena_bytes_ = 0;
};

/// Fits a step's kernel to sizes, which must outlive the launch unless the step is fixed.
Launch bind_kernel(const Plan& plan, const Step& step, Sizes sizes);

/// Runs a step whose operands, in the order of `BoundStep`, are at these addresses.
void run_step(const Step& step, const Launch& launch, std::span<const Address> addresses);

}  // namespace infer
