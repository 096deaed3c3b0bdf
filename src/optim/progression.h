#pragma once

#include "core/graph.h"

namespace infer {

/// For int64 indices that are known to step evenly along each axis: the layout whose addresses they
/// are. Exporters build such indices from ranges, to say `x[..., k]`.
std::optional<Layout> as_progression(Value indices);

}  // namespace infer
