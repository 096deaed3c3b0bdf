#include "loaders/onnx/between.h"

#include <unordered_set>

#include "core/order.h"

namespace infer::onnx {
namespace {

void append_results(const NodeDef& node, Names& names) {
  for (const std::string& name : node.outputs) {
    if (!name.empty()) names.push_back(name);
  }
}

}  // namespace

Between::Between(const Program& program, const Names& given, const Names& wanted) {
  const std::vector<NodeDef>& all = program.document().graph.nodes;
  std::unordered_map<std::string_view, int> producers;
  for (int index = 0; index < std::ssize(all); ++index) {
    for (const std::string& name : all[index].outputs) producers.emplace(name, index);
  }
  for (const std::string& name : given) producers.erase(name);

  std::unordered_set<std::string_view> started;
  const auto read = [&](std::string_view name, std::vector<int>& needed) {
    if (name.empty()) return;
    if (const auto producer = producers.find(name); producer != producers.end()) {
      needed.push_back(producer->second);
    } else if (started.insert(name).second) {
      starts.emplace_back(name);
    }
  };
  const auto needs = [&](int node, std::vector<int>& needed) {
    for (const std::string& name : all[node].inputs) read(name, needed);
    for (const GraphDef* body : subgraphs_of(all[node])) {
      for (const std::string_view name : program.captures(*body)) read(name, needed);
    }
  };
  std::vector<int> roots;
  for (const std::string& name : wanted) read(name, roots);
  const auto name = [&](int node) { return describe(all[node]); };
  for (const int node : dependency_order(roots, needs, name)) nodes.push_back(&all[node]);
}

Names list_tensors(const Program& program) {
  const GraphDef& graph = program.document().graph;
  Names names;
  for (const Port& input : graph.inputs) names.push_back(input.name);
  const std::unordered_set<std::string> listed(names.begin(), names.end());
  for (const auto& [name, constant] : graph.initializers) {
    if (!listed.contains(name)) names.push_back(name);
  }
  Names results;
  for (const NodeDef& node : graph.nodes) append_results(node, results);
  for (const NodeDef* node : Between(program, {}, results).nodes) append_results(*node, names);
  return names;
}

}  // namespace infer::onnx
