#pragma once

#include <memory>

#include "core/source.h"
#include "infer/custom_operator.h"
#include "loaders/onnx/document.h"

namespace infer::onnx {

/// The inputs that a caller must or may give.
std::vector<Port> callers_inputs(const Document& document);

/// Moves the weights into the store. Throws with every gap at once if the model cannot be run.
std::unique_ptr<Source> make_source(Document document, WeightStore& weights,
                                    std::vector<CustomOperator> custom_operators = {});

}  // namespace infer::onnx
