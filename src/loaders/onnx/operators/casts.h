#pragma once

#include "loaders/onnx/importer.h"

namespace infer::onnx {

/// Converts numbers as the node's `saturate` and `round_mode` say.
Value cast_numbers(const Importer& in, Value x, DType to);

}  // namespace infer::onnx
