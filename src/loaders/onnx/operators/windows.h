#pragma once

#include "loaders/onnx/importer.h"
#include "ops/conv.h"

namespace infer::onnx {

/// The window as the attributes give it, before any automatic padding.
Window window_of_attributes(const Importer& in, const Ints& sizes);

/// The convolution of the first input with these filters, as the attributes describe it.
Conv stated_conv(const Importer& in, Value filters);

}  // namespace infer::onnx
