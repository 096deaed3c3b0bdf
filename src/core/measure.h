#pragma once

#include "core/graph.h"

// How a builder reads a value that decides a shape or a setting, wherever that value comes from.
namespace infer {

/// The elements as int64: integers by value, and floats by the bits of their float64 value.
struct AsIntegers {
  static constexpr std::string_view kName = "AsIntegers";
  static Facts infer(Inputs inputs) { return {{DType::I64, inputs[0].shape()}}; }
  static void evaluate(const Evaluation& call);
};

/// The elements of a small integer tensor. Those that depend on data become fresh symbols.
Dims measure(Value value);

/// The value of a small tensor of any numeric type. If it depends on data, guards tie the graph to
/// what it is now, and another value gets another graph.
Tensor pin(Value value);

}  // namespace infer
