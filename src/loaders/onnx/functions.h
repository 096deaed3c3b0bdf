#pragma once

#include "loaders/onnx/document.h"

namespace infer::onnx {

/// Replaces each call of one of the model's functions by the nodes of its body, so that no later
/// step knows of functions. Throws on recursion, and if the model would grow beyond the limit.
void inline_functions(Document& document);

}  // namespace infer::onnx
