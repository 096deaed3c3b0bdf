#pragma once

#include "runtime/arena_planner.h"
#include "runtime/plan.h"

namespace infer {

/// The size of a block that holds this many bytes.
int64_t block_bytes(int64_t bytes);

/// Works out which blocks of the arena some steps need, and for how long.
class BlockList {
 public:
  static constexpr int kNone = -1;

  /// A slot that outlasts the steps.
  struct Survivor {
    int slot;
    int block;
  };

  BlockList(const Plan& plan, Sizes sizes, int step_count);

  /// A slot that an earlier stage has placed. These come before any step.
  void carry(int slot, const Block& placed);
  /// Returns the block of the step's scratch memory, if it has any.
  int add(const Step& step, const Launch& launch, std::span<const int> flushes);

  const std::vector<Block>& blocks() const { return blocks_; }
  /// None for a slot that is not in the arena, or that nothing writes because it is empty.
  const std::vector<int>& blocks_of_slots() const { return block_of_; }
  std::vector<Survivor> survivors() const;

 private:
  int open(int slot, int64_t bytes);
  std::optional<int> overwritten_slot(const Step& step, const Launch& launch,
                                      std::span<const int> flushes) const;

  const Plan& plan_;
  Sizes sizes_;
  int step_count_;
  int now_ = 0;
  std::vector<Block> blocks_;
  std::vector<int> owners_;    // The latest slot of each block.
  std::vector<int> block_of_;  // By slot.
};

}  // namespace infer
