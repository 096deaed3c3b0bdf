#pragma once

#include "core/graph.h"

// The operators that give a graph its ends, its constants and its symbols.
namespace infer {

/// Operators that compute nothing. Whoever runs a graph deals with them, and the graph gives them
/// their facts.
struct Boundary {
  static Facts infer(Inputs /*inputs*/) { return {}; }
  static void evaluate(const Evaluation& /*evaluation*/) {}
};

/// The graph's input of this number.
struct Input : Boundary {
  static constexpr std::string_view kName = "Input";
  explicit Input(int number) : index(number) {}
  auto fields() const { return std::tie(index); }

  int index;
};

/// Makes its input the graph's output of this number.
struct Output : Boundary {
  static constexpr std::string_view kName = "Output";
  explicit Output(int number) : index(number) {}
  auto fields() const { return std::tie(index); }

  int index;
};

/// Its value is in its fact.
struct Const : Boundary {
  static constexpr std::string_view kName = "Const";
};

/// Gives the next symbols their values: the elements of its input, a small int64 tensor. It is the
/// only way from data to sizes, and so each one ends a stage of the schedule.
struct Measure : Boundary {
  static constexpr std::string_view kName = "Measure";
  explicit Measure(int symbol) : first_symbol(symbol) {}
  auto fields() const { return std::tie(first_symbol); }
  /// Appends the values of the new symbols.
  static void read(const Tensor& input, Shape& sizes);

  int first_symbol;
};

/// The way from sizes to data: a small integer tensor with these elements.
struct DimValues {
  static constexpr std::string_view kName = "DimValues";
  auto fields() const { return std::tie(elements, shape, dtype); }
  Facts infer(Inputs inputs) const;
  void evaluate(const Evaluation& evaluation) const;

  Dims elements;
  Shape shape;
  DType dtype;
};

/// Lays its input out in row-major order. Lowering adds it where a kernel cannot read a view.
struct Copy {
  static constexpr std::string_view kName = "Copy";
  static Facts infer(Inputs inputs) { return {{inputs[0].dtype(), inputs[0].shape()}}; }
  static void evaluate(const Evaluation& call) { call.outputs[0].assign(call.inputs[0]); }
};

}  // namespace infer
