#pragma once

#include <string>
#include <vector>

#include "loaders/onnx/document.h"

namespace infer::onnx {

/// Everything in the model that cannot be lowered, a line for each kind, subgraphs included.
std::vector<std::string> find_gaps(const Document& document);

}  // namespace infer::onnx
