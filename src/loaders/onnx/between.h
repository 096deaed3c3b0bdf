#pragma once

#include "core/named_source.h"
#include "loaders/onnx/program.h"

namespace infer::onnx {

/// The part of a program's main graph that computes some tensors from others.
struct Between {
  Between(const Program& program, const Names& given, const Names& wanted);

  std::vector<const NodeDef*> nodes;  ///< Each after those that it reads.
  Names starts;  ///< The tensors that are read, and that are given or that no node computes.
};

/// The inputs, the initializers and the results of the main graph's nodes, in an order of
/// evaluation.
Names list_tensors(const Program& program);

}  // namespace infer::onnx
