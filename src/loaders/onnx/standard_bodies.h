#pragma once

#include "loaders/onnx/importer.h"

// ONNX defines many operators as functions of simpler ones, which serve where the table has no
// row. The first use fills libonnx's registry of schemas, which is slow, so ask the table first.
namespace infer::onnx {

bool has_standard_body(const NodeDef& node);
Values lower_standard_body(Importer& in);

/// Whether ONNX defines the node's operator in another opset just as in the node's own.
bool is_same_in_opset(const NodeDef& node, int opset);

/// The domain and name of each operator whose newest version has such a body.
std::vector<std::pair<std::string, std::string>> operators_with_standard_bodies();

}  // namespace infer::onnx
