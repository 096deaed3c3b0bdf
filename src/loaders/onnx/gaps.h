#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loaders/onnx/program.h"

namespace infer::onnx {

/// Why there is no way to lower a node of this operator and version, if there is none.
std::optional<std::string> gap_of(const NodeDef& node, const Program& program);

/// Whether any node has a gap, or some of the file could not be read. This is quick.
bool has_gaps(const Program& program);

/// The gaps, and what a trial at lowering finds besides, a line for each kind.
std::vector<std::string> find_problems(const Program& program, WeightStore& weights);

}  // namespace infer::onnx
