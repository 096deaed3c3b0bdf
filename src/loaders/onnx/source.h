#pragma once

#include <memory>

#include "core/source.h"
#include "loaders/onnx/document.h"

namespace infer::onnx {

/// Moves the weights into the store. Throws with every gap at once if the model cannot be run.
std::unique_ptr<Source> make_source(Document document, WeightStore& weights);

}  // namespace infer::onnx
