#pragma once

#include "infer/state_link.h"
#include "runtime/call.h"
#include "runtime/plan.h"
#include "runtime/state_start.h"

namespace infer {

/// The tensors that a context carries from one run to the next, on its device.
///
/// One that grows has spare room along its axis. A run writes only into that room, or into new
/// buffers, so nothing changes until `commit`.
class State {
 public:
  State(const Source& source, const Backend& device, std::span<const StateLink> links = {});

  const std::vector<bool>& tied_inputs() const { return tied_inputs_; }
  /// Whether each output is tied to an input. Empty if none is.
  const std::vector<bool>& tied_outputs() const { return tied_outputs_; }
  /// With the axes that were found.
  std::vector<StateLink> links() const;

  /// Copies of the tensors that have a value, by the names of their inputs.
  NamedTensors read() const;
  void write(const NamedTensors& tensors);
  void reset();
  /// Of the first tensor that grows.
  int64_t length() const;
  void truncate(int64_t length);
  /// Gives up the room that cutting back has left.
  void shrink();
  /// A state that goes its own way from here.
  State fork() const;

  // A run calls these in turn.

  /// Gives the call the state's inputs, with no data.
  void add_inputs(StateStart& start, Call& call);
  /// Makes the call compute the next state, and gives it the sizes that tell the capacities.
  void add_outputs(Call& call) const;
  /// Gives the call's sizes the capacities that the plan's appends need.
  void raise_capacities(const Plan& plan, Call& call) const;
  /// Makes room for what the plan appends, which may change those sizes. `buffers` is by slot.
  void lend(const Plan& plan, Call& call, std::vector<Buffer>& buffers);
  /// A buffer for the next value of the state of this number.
  Buffer replace(size_t number, DType dtype, Shape shape);
  /// Throws if the run shows that it started from the wrong shapes.
  void check(StateStart& start, bool has_empty_output) const;
  void commit() noexcept;

 private:
  struct Contents {
    Shape shape;
    int64_t capacity = 0;  ///< Along the growing axis.
    Buffer buffer;
  };

  struct Entry {
    /// The shape that the buffer would have if it were full.
    Shape room() const;
    /// With no value, an input that has a default is left to it.
    bool is_fed() const { return has_value || !port->has_default; }

    const Port* port;
    int input;
    int output;
    std::optional<int> axis;
    bool has_value = false;  ///< If not, `now` is only what the run in progress starts from.
    Contents now;
    Contents next;
  };

  Contents allocate(const Entry& entry, DType dtype, Shape shape) const;
  Contents upload(const Entry& entry, const Tensor& tensor) const;
  void make_room(const Plan& plan, Call& call);
  /// Moves a growing tensor to a buffer of its own.
  void move(Entry& entry, int64_t capacity) const;

  const Source* source_;
  const Backend* device_;
  std::vector<Entry> entries_;
  std::vector<bool> tied_inputs_;
  std::vector<bool> tied_outputs_;
};

}  // namespace infer
