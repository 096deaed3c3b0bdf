#pragma once

#include <limits>

#include "loaders/onnx/importer.h"
#include "ops/quantize.h"

namespace infer::onnx {

constexpr int kNoInput = std::numeric_limits<int>::max();

/// Levels with the scale and the zero from these inputs. A missing zero is 0 and a missing scale is
/// 1. One that is a vector of several is laid along `axis`.
Quantized quantized(const Importer& in, Value levels, int scale, int zero, int axis = -1);
/// The same from three inputs in a row.
inline Quantized quantized_input(const Importer& in, int first, int axis = -1) {
  return quantized(in, in.input(first), first + 1, first + 2, axis);
}

/// Quantizes with this input as the one scale, and the next as the zero, which is else of `dtype`.
Value quantized_output(const Importer& in, Value y, int scale, DType dtype);

}  // namespace infer::onnx
