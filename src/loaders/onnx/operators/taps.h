#pragma once

#include "ops/window.h"

namespace infer::onnx {

/// Where the first largest element of each window lies in the whole of `x`. Within a plane,
/// positions count in row-major order, or else with the first axis fastest.
Value indices_of_largest(Value x, const Window& window, bool is_column_major);

}  // namespace infer::onnx
