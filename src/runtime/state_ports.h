#pragma once

#include "runtime/call.h"

// What the names and the declared shapes of a model's ports say about its state.
namespace infer {

/// The pairs that are named as exporters name state.
std::vector<StateLink> usual_links(const Source& source);

struct InputAxis {
  int input;
  int axis;
};

/// An axis that is declared equal to this one, in an input that the caller gives.
std::optional<InputAxis> namesake(const Call& call, const std::vector<bool>& is_state,
                                  const Dimension& axis);

}  // namespace infer
