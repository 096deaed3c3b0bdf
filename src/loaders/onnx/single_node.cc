#include "loaders/onnx/single_node.h"

#include <onnx/defs/parser.h>

#include "loaders/onnx/reader.h"

namespace infer::onnx {

Document single_node(std::string_view text, std::vector<Port> inputs,
                     const NamedTensors& constants) {
  const std::string whole = cat(
      R"(<ir_version: 11, opset_import: ["": 23, "ai.onnx.ml": 5, "com.microsoft": 1]> g () => () {)",
      '\n', text, "\n}");
  ::onnx::ModelProto proto;
  try {
    const auto status = ::onnx::OnnxParser::Parse(proto, whole.c_str());
    if (!status.IsOK()) throw std::invalid_argument(status.ErrorMessage());
  } catch (const std::logic_error& error) {
    fail(quote(text), " is not a node in ONNX's text syntax: ", error.what());
  }
  const std::string bytes = proto.SerializeAsString();
  Document document = read_document(std::as_bytes(std::span(bytes)), {});
  GraphDef& graph = document.graph;
  if (graph.nodes.size() != 1) fail(quote(text), " must be one node");
  graph.inputs = std::move(inputs);
  for (const auto& [name, values] : constants) {
    graph.initializers.emplace_back(name, Constant::of(values.clone()));
  }
  for (const std::string& name : graph.nodes[0].outputs) {
    if (!name.empty()) graph.outputs.push_back({.name = name, .is_type_open = true});
  }
  return document;
}

}  // namespace infer::onnx
