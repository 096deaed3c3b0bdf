#pragma once

#include <span>

#include "infer/state_link.h"
#include "loaders/onnx/document.h"

namespace infer::onnx {

/// See `Source::growing_axes`. It reads the file's nodes, because a merged decoder's first run
/// builds a branch that never touches the cache. The links must name ports of the graph.
std::vector<std::optional<int>> find_growing_axes(const GraphDef& graph,
                                                  std::span<const StateLink> links);

}  // namespace infer::onnx
