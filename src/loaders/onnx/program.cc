#include "loaders/onnx/program.h"

#include <algorithm>
#include <numeric>

#include "core/order.h"
#include "core/weight_store.h"
#include "loaders/onnx/functions.h"

namespace infer::onnx {
namespace {

constexpr int kNoNode = -1;

/// For each name that a graph defines, the node that does so.
std::unordered_map<std::string_view, int> definitions(const GraphDef& graph) {
  std::unordered_map<std::string_view, int> sources;
  sources.reserve(graph.nodes.size() + graph.initializers.size());
  for (const Port& input : graph.inputs) sources.emplace(input.name, kNoNode);
  for (const auto& [name, constant] : graph.initializers) sources.emplace(name, kNoNode);
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    for (const std::string& name : graph.nodes[index].outputs) {
      if (!name.empty() && !sources.emplace(name, index).second) {
        fail(describe(graph.nodes[index]), " defines ", quote(name), ", which is already defined");
      }
    }
  }
  return sources;
}

}  // namespace

const std::string& name_of(const NodeDef& node) {
  return node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
}

std::string describe(const NodeDef& node) { return cat(node.type, " ", quote(name_of(node))); }

Program::Program(Document document, WeightStore& weights,
                 std::vector<CustomOperator> custom_operators)
    : document_(std::move(document)), custom_operators_(std::move(custom_operators)) {
  if (document_.graph.outputs.empty()) fail("the model has no outputs");
  for (CustomOperator& custom : custom_operators_) {
    if (!custom.compute) fail("the custom operator ", quote(custom.name), " has no function");
    if (custom.domain == kStandardDomain) custom.domain.clear();
  }
  std::erase_if(document_.functions, [&](const FunctionDef& function) {
    return custom_operator({.domain = function.domain, .type = function.name}) != nullptr;
  });
  inline_functions(document_);
  const std::vector<std::string_view> undefined = prepare(document_.graph, weights, 0);
  if (!undefined.empty()) {
    fail("the graph reads ", quote(undefined[0]), ", but no input, initializer or node defines it");
  }
}

const CustomOperator* Program::custom_operator(const NodeDef& node) const {
  for (const CustomOperator& custom : custom_operators_) {
    if (custom.name == node.type && custom.domain == node.domain) return &custom;
  }
  return nullptr;
}

void Program::intern(Tensor& tensor, WeightStore& weights) {
  constants_.emplace(&tensor, weights.add(std::exchange(tensor, {})));
}

std::vector<std::string_view> Program::prepare(GraphDef& graph, WeightStore& weights, int depth) {
  if (depth > limits::kSubgraphDepth) {
    fail("subgraphs nest more than ", limits::kSubgraphDepth, " deep");
  }
  const auto sources = definitions(graph);
  std::vector<std::string_view> captures;
  const auto source_of = [&](std::string_view name) {
    if (const auto found = sources.find(name); found != sources.end()) return found->second;
    captures.push_back(name);
    return kNoNode;
  };

  Wiring wiring;
  for (auto& [name, constant] : graph.initializers) constant = weights.add(constant);
  for (NodeDef& node : graph.nodes) {
    std::vector<int>& needs = wiring.needs.emplace_back();
    for (const std::string& name : node.inputs) {
      if (!name.empty()) needs.push_back(source_of(name));
    }
    for (auto& [key, attribute] : node.attributes) {
      if (auto* tensor = std::get_if<Tensor>(&attribute)) intern(*tensor, weights);
      if (const auto* body = std::get_if<std::shared_ptr<GraphDef>>(&attribute)) {
        for (const std::string_view name : prepare(**body, weights, depth + 1)) {
          needs.push_back(source_of(name));
        }
      }
    }
    std::erase(needs, kNoNode);
  }
  for (const Port& output : graph.outputs) wiring.output_nodes.push_back(source_of(output.name));
  std::ranges::sort(captures);
  captures.erase(std::ranges::unique(captures).begin(), captures.end());
  wiring.captures = captures;
  wirings_.emplace(&graph, std::move(wiring));

  std::vector<int> all_outputs(graph.outputs.size());
  std::iota(all_outputs.begin(), all_outputs.end(), 0);
  order(graph, all_outputs);  // Reports a cycle now, and not at the first run.
  return captures;
}

std::vector<const NodeDef*> Program::order(const GraphDef& graph,
                                           std::span<const int> outputs) const {
  const Wiring& wiring = wirings_.at(&graph);
  std::vector<int> roots;
  for (const int output : outputs) roots.push_back(wiring.output_nodes[output]);
  std::erase(roots, kNoNode);
  const auto needs = [&](int node, std::vector<int>& needed) {
    needed.insert(needed.end(), wiring.needs[node].begin(), wiring.needs[node].end());
  };
  const auto name = [&](int node) { return describe(graph.nodes[node]); };
  std::vector<const NodeDef*> nodes;
  for (const int node : dependency_order(roots, needs, name)) nodes.push_back(&graph.nodes[node]);
  return nodes;
}

}  // namespace infer::onnx
