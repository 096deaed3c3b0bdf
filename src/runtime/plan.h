#pragma once

#include <memory>

#include "backends/device.h"
#include "core/source.h"
#include "core/symbols.h"
#include "optim/rewriter.h"

namespace infer {

/// A buffer that steps read or write. Views have none of their own.
struct Slot {
  enum class Kind : std::uint8_t {
    Constant,  ///< On the device for as long as the plan lives.
    Hoisted,   ///< Depends on sizes alone, so it is computed once for a binding, and lives there.
    Input,     ///< The caller's.
    Fresh,     ///< A new tensor on each call: an output, or elements that are not plain bytes.
    Arena,     ///< Part of the context's arena, from the step that writes it until it is flushed.
  };

  Kind kind;
  DType dtype;
  Dims shape;
  int index = -1;  ///< Of the model's input, or of the plan's output, if it is one.
  Buffer constant = {};
};

/// How a step sees a value.
struct Operand {
  static constexpr int kHeld = -1;  ///< In place of a slot: the kernel has its own form of it.

  int slot = kHeld;
  Layout layout;
};

struct Step {
  std::string name;
  std::string_view op;
  std::unique_ptr<Kernel> kernel;
  std::vector<Operand> inputs;
  std::vector<int> outputs;
  std::vector<int> flushes = {};  ///< The slots that no later step needs.
  Dim flops = 0;
  Dim bytes_read = 0;
};

/// The steps that can run with the symbols known so far.
struct Stage {
  std::vector<Step> hoisted;  ///< These run when the stage is bound, not on each call.
  std::vector<Step> steps;
  std::vector<int> fresh_slots;
  /// The integers that become the next symbols. The last stage has none, except in a probe.
  std::optional<Operand> measured;
};

/// A graph as a device runs it, for all the sizes that its guards admit. It is immutable.
struct Plan {
  std::shared_ptr<const Source> source;
  std::unique_ptr<Symbols> symbols;
  std::vector<Slot> slots;
  std::vector<Stage> stages;
  std::vector<int> input_slots;
  std::vector<Dims> output_shapes;
  /// Keeps the store from forgetting the weights whose forms the kernels hold.
  std::vector<std::shared_ptr<Weight>> weights;
  RewriteLog log;
  /// A probe computes no outputs. It runs only to learn sizes that could not be guessed.
  bool is_probe = false;
};

}  // namespace infer
