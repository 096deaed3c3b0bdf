#pragma once

#include <functional>

#include "loaders/onnx/program.h"

namespace infer::onnx {

/// Lowers every node, in all branches and bodies, on made-up inputs, and goes on past failures.
/// It reports those that no real input could avoid. Nodes that have a gap are passed over.
void try_lowering(const Program& program, WeightStore& weights,
                  const std::function<void(const NodeDef&, const std::string& message)>& report);

}  // namespace infer::onnx
