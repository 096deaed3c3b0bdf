#pragma once

#include "infer/custom_operator.h"
#include "loaders/onnx/importer.h"

namespace infer::onnx {

Values lower_custom(Importer& in, const CustomOperator& custom);

}  // namespace infer::onnx
