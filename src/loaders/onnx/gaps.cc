#include "loaders/onnx/gaps.h"

#include <map>

#include "loaders/onnx/operator_table.h"
#include "loaders/onnx/program.h"

namespace infer::onnx {
namespace {

/// The nodes that have each problem.
using Problems = std::map<std::string, std::vector<const NodeDef*>>;

std::optional<std::string> problem_of(const NodeDef& node, const Opsets& opsets) {
  const auto full_name = [&] {
    return node.domain.empty() ? node.type : cat(node.domain, ".", node.type);
  };
  const Operator* const row = find_operator(node.domain, node.type);
  if (!row) return cat("the operator ", full_name(), " is not supported");
  const auto opset = opsets.find(node.domain);
  if (opset == opsets.end()) return cat("the model imports no opset for ", full_name());
  const int64_t version = opset->second;
  if (node.domain.empty() && (version < kOldestOpset || version > kNewestOpset)) {
    return cat("opset ", version, " is not supported, only ", kOldestOpset, " to ", kNewestOpset);
  }
  if (version < row->since) {
    return cat(full_name(), " needs opset ", row->since, ", but the model imports ", version);
  }
  return std::nullopt;
}

void collect(const GraphDef& graph, const Opsets& opsets, Problems& problems) {
  for (const NodeDef& node : graph.nodes) {
    if (const auto problem = problem_of(node, opsets)) problems[*problem].push_back(&node);
    for (const auto& [key, attribute] : node.attributes) {
      if (const auto* body = std::get_if<std::shared_ptr<GraphDef>>(&attribute))
        collect(**body, opsets, problems);
    }
  }
}

}  // namespace

std::vector<std::string> find_gaps(const Document& document) {
  Problems problems;
  collect(document.graph, document.opsets, problems);
  std::vector<std::string> lines;
  for (const auto& [problem, nodes] : problems) {
    const std::string others = nodes.size() > 1 ? cat(" and ", nodes.size() - 1, " more") : "";
    lines.push_back(cat(problem, " (node ", quote(name_of(*nodes[0])), others, ")"));
  }
  return lines;
}

}  // namespace infer::onnx
