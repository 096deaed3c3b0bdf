#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "core/weight.h"
#include "infer/signature.h"
#include "infer/tensor.h"

// An ONNX model as plain values, with its weights read. Only the code that fills these in
// includes protobuf's headers, which are slow to compile.
namespace infer::onnx {

constexpr std::string_view kStandardDomain = "ai.onnx";

struct GraphDef;

/// In a function's body: the value of the caller's attribute of this name.
struct AttributeReference {
  std::string name;
};

/// A sparse tensor is made dense. An attribute that is a type holds it as a nameless `Port`.
using Attribute = std::variant<std::int64_t, float, std::string, Tensor, std::shared_ptr<GraphDef>,
                               Port, std::vector<std::int64_t>, std::vector<float>,
                               std::vector<std::string>, AttributeReference>;

struct NodeDef {
  std::string name;
  std::string domain;  ///< Empty for the standard domain, however the file spells it.
  std::string type;
  std::string overload;
  std::vector<std::string> inputs;  ///< An empty name is an omitted optional input.
  std::vector<std::string> outputs;
  std::vector<std::pair<std::string, Attribute>> attributes;
  std::int64_t opset = 0;  ///< The version of its domain, or 0 if none is imported.
};

inline std::vector<const GraphDef*> subgraphs_of(const NodeDef& node) {
  std::vector<const GraphDef*> graphs;
  for (const auto& [key, attribute] : node.attributes) {
    if (const auto* graph = std::get_if<std::shared_ptr<GraphDef>>(&attribute)) {
      graphs.push_back(graph->get());
    }
  }
  return graphs;
}

/// Null if the node has none of this name.
inline const Attribute* find_attribute(const NodeDef& node, std::string_view name) {
  for (const auto& [key, attribute] : node.attributes) {
    if (key == name) return &attribute;
  }
  return nullptr;
}

struct GraphDef {
  std::string name;
  std::vector<NodeDef> nodes;  ///< In the file's order, which need not be topological.
  std::vector<Port> inputs;    ///< As listed, those that name an initializer included.
  std::vector<Port> outputs;
  std::vector<std::pair<std::string, Constant>> initializers;
};

/// Versions by domain, spelled as in `NodeDef`.
using Opsets = std::map<std::string, std::int64_t>;

struct FunctionDef {
  std::string domain;
  std::string name;
  std::string overload;
  Opsets opsets;
  std::vector<std::pair<std::string, Attribute>> defaults;
  GraphDef body;  ///< Its ports have names only.
};

struct Document {
  Metadata metadata;
  Opsets opsets;
  GraphDef graph;
  std::vector<FunctionDef> functions;
  /// What the file holds that could not be read, a line for each, such as a complex weight.
  std::vector<std::string> gaps;
};

}  // namespace infer::onnx
