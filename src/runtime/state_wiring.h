#pragma once

#include "runtime/call.h"

namespace infer {

/// What a graph does to one state.
struct StateWiring {
  enum class Update : std::uint8_t { Keep, Append, Replace };

  /// Where a value lies in the state's buffer.
  Layout layout_of(const Fact& value) const {
    return {value.shape, Layout::row_major(room).strides};
  }

  Value input;  ///< Only to compare with, since its node is removed if nothing reads it.
  Fact fact;
  std::optional<int> axis;
  Dims room;  ///< The input's shape, with the capacity on the growing axis.
  /// The graph's output that is the next state, and its number. A probe has none.
  Value next = {};
  int output = -1;
  Update update = Update::Keep;
};

/// Adds the symbols for the capacities of the call's states. `inputs` are the graph's, just added.
std::vector<StateWiring> add_states(const Call& call, Inputs inputs);

/// Looks at how the finished graph computes its last outputs, which are the next states.
void find_updates(const Graph& graph, const Call& call, std::span<StateWiring> states);

}  // namespace infer
