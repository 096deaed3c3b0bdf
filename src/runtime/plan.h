#pragma once

#include <memory>

#include "backends/device.h"
#include "core/source.h"
#include "core/symbols.h"
#include "optim/rewriter.h"
#include "runtime/blueprint.h"

namespace infer {

/// How a step sees a value. The layout's offset counts from the start of the slot's home.
struct Operand {
  static constexpr int kHeld = -1;  ///< In place of a slot: the kernel has its own form of it.

  int slot = kHeld;
  Layout layout;
};

/// A buffer that steps read or write. Views have none of their own.
struct Slot {
  enum class Kind : std::uint8_t {
    Constant,  ///< On the device for as long as the plan lives.
    Hoisted,   ///< Depends on sizes alone, so one result serves all calls with the same sizes.
    Input,     ///< The caller's, or a state.
    Fresh,     ///< A new tensor on each call: an output, or one that the arena cannot hold.
    Arena,     ///< Part of the context's arena, from the step that writes it until it is flushed.
    Part,      ///< Lies within another slot, its home, and so is never flushed itself.
  };

  Kind kind;
  DType dtype;
  Dims shape;
  Dim bytes;
  int index = -1;  ///< Of the model's input, or of the plan's output, if it is one.
  const Backend* backend = nullptr;  ///< In whose memory it lies.
  Buffer constant = {};
  std::optional<Operand> within = {};  ///< Where a part lies.
  /// For the result of a Concat that no step computes: the slots that together fill it.
  std::vector<int> parts = {};
};

struct Step {
  std::string name;
  std::string_view op;
  std::shared_ptr<const Kernel> kernel;
  std::vector<Operand> inputs;
  std::vector<int> outputs;
  std::vector<int> flushes = {};  ///< The slots that no later step needs.
  Dim flops = 0;
  Dim bytes_read = 0;
  bool has_symbolic_settings = false;
  bool is_on_host = false;  ///< Whether the CPU runs it, in a plan for another device.
  /// The inputs whose place the first output could take, if the kernel allows it and they then die.
  std::vector<int> inputs_like_result = {};
};

/// The steps that can run with the symbols known so far.
struct Stage {
  std::vector<Step> hoisted;  ///< These run for new sizes, not on each call.
  std::vector<Step> steps;
  std::vector<int> fresh_slots;
  /// The integers that become the next symbols. The last stage has none, except in a probe.
  std::optional<Operand> measured;
  Blueprint blueprint;
};

/// How a plan uses one state. If the state is replaced, the new one is a fresh output.
struct StateUse {
  int slot;
  std::optional<Dim> grown_length;  ///< If steps append to it in place.
};

/// A graph as a device runs it, for all the sizes that its guards admit. It is immutable.
struct Plan {
  /// The slot that owns the memory of this one.
  int home(int slot) const { return slots[slot].within ? slots[slot].within->slot : slot; }

  std::shared_ptr<const Source> source;
  Shape signature;  ///< Of the calls that it serves.
  std::shared_ptr<Symbols> symbols;
  std::vector<Slot> slots;
  std::vector<Stage> stages;
  std::vector<int> input_slots;
  std::vector<Dims> output_shapes;  ///< The caller's, and then the states'.
  std::vector<StateUse> states;
  /// Keeps the store from forgetting the weights whose forms the kernels hold.
  std::vector<std::shared_ptr<Weight>> weights;
  RewriteLog log;
  size_t memory_bytes = 0;  ///< Roughly what keeping it costs.
  /// A probe computes no outputs. It runs only to learn sizes that could not be guessed.
  bool is_probe = false;
};

}  // namespace infer
