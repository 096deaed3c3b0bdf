#pragma once

#include "core/source.h"
#include "infer/state_link.h"

// What the names and the declared shapes of a model's ports say about its state.
namespace infer {

/// The pairs that are named as exporters name state.
std::vector<StateLink> usual_links(const Source& source);

/// The axis along which a state seems to grow. `others` are the inputs that are not state.
std::optional<int> growing_axis(const Port& state, std::span<const Port> others);

/// The shape of a state that has seen nothing yet, for a run that is given these tensors.
Shape first_shape(const Port& state, std::optional<int> growing_axis, std::span<const Port> others,
                  const NamedTensors& given);

}  // namespace infer
