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

  /// Only to compare with, since its node is removed if nothing reads it. Null if left to its
  /// default.
  Value input;
  Fact fact;
  std::optional<int> axis;
  Dims room;  ///< The input's shape, with the capacity on the growing axis.
  /// The graph's output that is the next state, and its number. A probe has none.
  Value next = {};
  int output = -1;
  bool has_stand_in = false;
  Update update = Update::Keep;
};

/// Adds the symbols for the capacities of the call's states. `inputs` are the graph's, just added.
std::vector<StateWiring> add_states(const Call& call, Inputs inputs);

/// Looks at the graph as built, before rewrites turn other empty results into constants too.
void find_stand_ins(const Graph& graph, const Call& call, std::span<StateWiring> states);

/// Looks at how the finished graph computes its last outputs, which are the next states.
void find_updates(const Graph& graph, const Call& call, std::span<StateWiring> states);

}  // namespace infer
