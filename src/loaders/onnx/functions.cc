#include "loaders/onnx/functions.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/limits.h"
#include "loaders/onnx/operator_table.h"
#include "loaders/onnx/program.h"

namespace infer::onnx {
namespace {

using Body = std::shared_ptr<GraphDef>;

/// How a copy of some nodes differs from the original. By default it does not.
struct Instance {
  std::string rename(const std::string& name) const {
    return name.empty() || omitted.contains(name) ? "" : name + suffix;
  }

  std::string node_prefix;
  std::string suffix;                  ///< Sets the values of one call apart from all others.
  std::set<std::string_view> omitted;  ///< The function's inputs that the call leaves out.
  std::map<std::string_view, const Attribute*> attributes;
};

/// Roughly the memory that copying takes. A copy of a tensor shares its elements.
template <class T>
size_t bytes_to_copy(const T& value) {
  size_t bytes = sizeof value;
  if constexpr (std::is_same_v<T, std::string>) {
    bytes += value.size();
  } else if constexpr (std::ranges::range<T>) {
    for (const auto& element : value) bytes += bytes_to_copy(element);
  }
  return bytes;
}

NodeDef identity(std::string name, std::string from, std::string to) {
  return {.name = std::move(name),
          .type = "Identity",
          .inputs = {std::move(from)},
          .outputs = {std::move(to)},
          .opset = kNewestOpset};
}

class Inliner {
 public:
  explicit Inliner(const std::vector<FunctionDef>& functions) {
    for (const FunctionDef& function : functions) {
      if (!functions_.try_emplace({function.domain, function.name, function.overload}, &function)
               .second) {
        fail("the function ", quote(function.name), " is defined twice");
      }
    }
  }

  void expand(GraphDef& graph) {
    for (NodeDef& node : std::exchange(graph.nodes, {})) add(std::move(node), graph.nodes);
  }

 private:
  void add(NodeDef node, std::vector<NodeDef>& nodes) {
    for (auto& [key, attribute] : node.attributes) {
      if (const auto* body = std::get_if<Body>(&attribute)) expand(**body);
    }
    const auto function = functions_.find({node.domain, node.type, node.overload});
    if (function == functions_.end()) return nodes.push_back(std::move(node));
    enter(*function->second);
    add_call(node, *function->second, nodes);
    active_.pop_back();
  }

  void enter(const FunctionDef& function) {
    if (const auto first = std::ranges::find(active_, &function); first != active_.end()) {
      std::string chain;
      for (const FunctionDef* caller : std::span(first, active_.end())) {
        chain += quote(caller->name) + " calls ";
      }
      fail("functions may not be recursive, but ", chain, quote(function.name));
    }
    if (active_.size() == limits::kFunctionDepth) {
      fail("functions call each other more than ", limits::kFunctionDepth, " deep");
    }
    active_.push_back(&function);
  }

  void add_call(const NodeDef& call, const FunctionDef& function, std::vector<NodeDef>& nodes) {
    const GraphDef& body = function.body;
    if (call.inputs.size() > body.inputs.size() || call.outputs.size() > body.outputs.size()) {
      fail(describe(call), " has more inputs or outputs than its function");
    }
    Instance instance{.node_prefix = name_of(call) + '/', .suffix = cat(" (call ", ++calls_, ")")};
    for (const auto& [key, value] : function.defaults) instance.attributes[key] = &value;
    for (const auto& [key, value] : call.attributes) instance.attributes[key] = &value;

    const auto connect = [&](const std::string& from, const std::string& to) {
      charge(nodes.emplace_back(identity(name_of(call), from, to)));
    };
    for (size_t index = 0; index < body.inputs.size(); ++index) {
      const std::string& formal = body.inputs[index].name;
      if (index < call.inputs.size() && !call.inputs[index].empty()) {
        connect(call.inputs[index], instance.rename(formal));
      } else {
        instance.omitted.insert(formal);
      }
    }
    for (const NodeDef& node : body.nodes) add(copy(node, instance), nodes);
    for (size_t index = 0; index < call.outputs.size(); ++index) {
      if (call.outputs[index].empty()) continue;
      connect(instance.rename(body.outputs[index].name), call.outputs[index]);
    }
  }

  NodeDef copy(const NodeDef& original, const Instance& instance) {
    NodeDef node = original;
    node.name = instance.node_prefix + name_of(original);
    for (std::string& name : node.inputs) name = instance.rename(name);
    for (std::string& name : node.outputs) name = instance.rename(name);
    for (auto& [key, attribute] : std::exchange(node.attributes, {})) {
      const auto* reference = std::get_if<AttributeReference>(&attribute);
      if (!reference) {
        node.attributes.emplace_back(key, copy(attribute, instance));
      } else if (const auto given = instance.attributes.find(reference->name);
                 given != instance.attributes.end()) {
        // A graph that the caller gives reads the caller's names.
        node.attributes.emplace_back(key, copy(*given->second, Instance()));
      }
    }
    charge(node);
    return node;
  }

  Attribute copy(const Attribute& attribute, const Instance& instance) {
    const auto* original = std::get_if<Body>(&attribute);
    if (!original) return attribute;
    auto graph = std::make_shared<GraphDef>(**original);
    for (NodeDef& node : graph->nodes) node = copy(node, instance);
    const auto rename = [&](std::string& name) {
      name = instance.rename(name);
      charge(sizeof(Port) + name.size());
    };
    for (Port& port : graph->inputs) rename(port.name);
    for (Port& port : graph->outputs) rename(port.name);
    for (auto& [name, constant] : graph->initializers) rename(name);
    return graph;
  }

  void charge(const NodeDef& node) {
    size_t bytes =
        sizeof node + node.name.size() + bytes_to_copy(node.inputs) + bytes_to_copy(node.outputs);
    for (const auto& [key, attribute] : node.attributes) {
      bytes += std::visit([](const auto& value) { return bytes_to_copy(value); }, attribute);
    }
    charge(bytes);
  }

  /// Calls that are not recursive can still double the model at each level.
  void charge(size_t bytes) {
    bytes_ += bytes;
    if (bytes_ > limits::kInlinedBytes) {
      fail("the model's functions expand to more than ", limits::kInlinedBytes >> 20,
           " MiB of nodes");
    }
  }

  std::map<std::array<std::string_view, 3>, const FunctionDef*> functions_;
  std::vector<const FunctionDef*> active_;
  int64_t calls_ = 0;
  size_t bytes_ = 0;
};

}  // namespace

void inline_functions(Document& document) {
  const std::vector<FunctionDef> functions = std::exchange(document.functions, {});
  if (!functions.empty()) Inliner(functions).expand(document.graph);
}

}  // namespace infer::onnx
