#pragma once

#include "core/graph.h"

// What many operators ask of their inputs.
namespace infer {

void require_same_dtype(Inputs inputs);
void require_float(Value input);
void require_rank_at_least(Value input, int rank);
void require_rank(Value input, int rank);
void require_shape(Value input, const Dims& shape, std::string_view what);

/// An axis counted from the front. A negative one counts from the end.
int normalize_axis(int64_t axis, int rank);

/// The size that two sizes broadcast to, if they do.
std::optional<Dim> broadcast_size(Dim a, Dim b);
/// The shape that shapes of one rank broadcast to on their first `axes` axes.
Dims broadcast_shape(Inputs inputs, int axes);

}  // namespace infer
