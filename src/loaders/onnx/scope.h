#pragma once

#include <string_view>
#include <unordered_map>

#include "core/source.h"
#include "loaders/onnx/program.h"

namespace infer::onnx {

/// The names of one ONNX graph while it is being wired. Those of the graphs around it show through.
class Scope {
 public:
  Scope(const Program& program, Graph& graph, const GraphDef& definition, Scope* outer = nullptr);

  const Program& program() const { return program_; }
  Graph& graph() const { return graph_; }

  /// From now on, appends the results of its nodes and of its inlined subgraphs' to `names`.
  void record_in(NamedValues& names) { names_ = &names; }
  void define(std::string_view name, Value value) { values_[name] = value; }
  /// Gives values to the first inputs of a subgraph.
  void define_inputs(Inputs arguments);
  Value look_up(std::string_view name);
  /// Wires one node, whose inputs have values, and defines its outputs.
  void lower(const NodeDef& node);
  /// The same, with the node named in any error.
  void lower_at_place(const NodeDef& node);
  /// Wires the nodes that some of the outputs need, and returns those outputs.
  Values build(std::span<const int> outputs);
  /// Wires a whole subgraph in a scope inside this one.
  Values inline_graph(const GraphDef& body, Inputs arguments);

 private:
  const Program& program_;
  Graph& graph_;
  const GraphDef& definition_;
  Scope* outer_;
  NamedValues* names_ = nullptr;
  std::unordered_map<std::string_view, Value> values_;
  std::unordered_map<std::string_view, const Constant*> initializers_;
};

}  // namespace infer::onnx
