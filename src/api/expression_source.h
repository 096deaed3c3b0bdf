#pragma once

#include "core/source.h"

namespace infer {

/// A model of one `Fused` node, from an expression in infix notation. Its inputs are the variables,
/// of any type and shape.
std::unique_ptr<Source> make_expression_source(std::string_view text);

}  // namespace infer
