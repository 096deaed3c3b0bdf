#pragma once

#include "runtime/block_list.h"

namespace infer {

struct BoundStep {
  const Step* step;
  const Launch* launch;
  std::span<const Reference> operands;  ///< Inputs, and then outputs.
  size_t scratch_offset;                ///< In the arena.
};

/// One stage of a plan, fitted to exact sizes: its launches, and their offsets in the arena. It is
/// immutable, and all contexts share it.
class Binding {
 public:
  /// `previous` is the binding of the stage before. `sibling` is one of this stage for other sizes,
  /// from which it takes whatever they leave unchanged. Either may be null.
  Binding(std::shared_ptr<const Plan> plan, Shape values, const Binding* previous,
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
  const Reference& measured() const { return operands_.back(); }
  /// For this stage and all before it.
  size_t arena_bytes() const { return arena_->bytes; }
  /// Roughly what keeping it costs.
  size_t memory_bytes() const;

 private:
  /// Where the stage's blocks lie.
  struct Arena {
    // The blocks follow from these two.
    std::shared_ptr<const Arena> previous;
    Shape demands;

    size_t bytes = 0;
    std::vector<size_t> offsets = {};          ///< By slot.
    std::vector<size_t> scratch_offsets = {};  ///< By step.
    std::vector<std::pair<int, Block>> survivors = {};
  };

  std::vector<Launch> bind_launches(const Blueprint::Launches& launches, Sizes sizes) const;
  const Launch& launch_of(const Blueprint::StepEntry& step) const;
  Shape demands() const;
  void place_blocks_in(Arena& arena) const;

  std::shared_ptr<const Plan> plan_;
  size_t stage_number_;
  Shape values_;
  std::shared_ptr<const std::vector<Launch>> fixed_launches_;
  std::vector<Launch> launches_;
  std::shared_ptr<const Arena> arena_;
  std::vector<Reference> operands_;
  std::vector<BoundStep> steps_;
};

}  // namespace infer
