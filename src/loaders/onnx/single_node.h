#pragma once

#include "loaders/onnx/document.h"

namespace infer::onnx {

/// A model of one node in ONNX's text syntax, whose outputs are the model's.
Document single_node(std::string_view text, std::vector<Port> inputs,
                     const NamedTensors& constants);

}  // namespace infer::onnx
