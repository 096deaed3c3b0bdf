#pragma once

#include <vector>

#include "backends/device.h"

namespace infer {

struct Plan;
struct Stage;

/// An address whose buffer may be known only when a call is under way.
struct Reference {
  static constexpr int kFixed = -1;
  static constexpr int kArena = -2;

  int base = kFixed;  ///< Else the slot, for a tensor that the call itself holds.
  Address address;
};

/// What binding a stage needs to know, in flat arrays and with no repeats. A decoder is bound at
/// each token, just after its weights have pushed the plan out of the processor's caches.
struct Blueprint {
  /// Steps that have one kernel and the same layouts share a launch.
  struct Launches {
    struct Entry {
      int step;     ///< The first of them.
      int layouts;  ///< The same number for all launches whose operands are laid out alike.
    };

    std::vector<Entry> list;
    int layouts_count = 0;
  };
  struct StepEntry {
    bool is_fixed;
    int launch;
    int operand_count;
  };
  struct Source {
    Reference start;
    int home = -1;  ///< The slot, if it is in the arena.
    Dim offset;     ///< In bytes.
  };

  Launches fixed;  ///< These need no symbol, and so serve all sizes.
  Launches varying;
  std::vector<StepEntry> steps;
  /// The inputs and outputs of each step in turn, and last what the stage measures.
  std::vector<Source> operands;
  Dims varying_bytes;  ///< The sizes that are not constant, of slots in the arena.
};

/// For a stage whose steps are in their final order.
Blueprint draw_blueprint(const Plan& plan, const Stage& stage);

struct DimsHash {
  size_t operator()(const Dims& dims) const;
};

}  // namespace infer
