#include "loaders/onnx/gaps.h"

#include <algorithm>
#include <map>

#include "loaders/onnx/operator_table.h"
#include "loaders/onnx/standard_bodies.h"
#include "loaders/onnx/trial.h"

namespace infer::onnx {
namespace {

/// The versions of a domain whose operators are known. Those of other domains never change.
struct Versions {
  std::string_view domain;
  int oldest;
  int newest;
};

constexpr Versions kKnownVersions[] = {{"", kOldestOpset, kNewestOpset}, {"ai.onnx.ml", 1, 5}};

/// A standard operator whose meaning changed after the version that its lowering follows.
struct Change {
  std::string_view name;
  int opset;
  std::string_view attribute = {};  ///< If there is one, only nodes that have it are affected.
};

constexpr Change kChanges[] = {
    {"BitShift", 28},
    {"CausalConvWithState", 29, "dilation"},
    {"HammingWindow", 29},
    {"LinearAttention", 29},
    {"MeanVarianceNormalization", 29, "epsilon"},
    {"SpaceToDepth", 28, "mode"},
};

std::string full_name(const NodeDef& node) {
  return node.domain.empty() ? node.type : cat(node.domain, ".", node.type);
}

std::optional<std::string> version_gap(const NodeDef& node) {
  if (node.opset == 0) return cat("the model imports no opset for ", full_name(node));
  for (const auto& [domain, oldest, newest] : kKnownVersions) {
    if (node.domain != domain || (oldest <= node.opset && node.opset <= newest)) continue;
    if (node.opset < oldest && is_same_in_opset(node, oldest)) continue;
    return cat(domain, domain.empty() ? "" : " ", "opset ", node.opset, " is not supported, only ",
               oldest, " to ", newest);
  }
  for (const auto& [name, opset, attribute] : kChanges) {
    if (node.opset < opset || node.type != name || !node.domain.empty()) continue;
    if (attribute.empty()) {
      return cat(name, " changed in opset ", opset, ", and only its older form is supported");
    }
    if (find_attribute(node, attribute)) {
      return cat("the attribute ", quote(attribute), " of ", name, " is not supported");
    }
  }
  return std::nullopt;
}

template <class Visit>
void for_each_node(const GraphDef& graph, const Visit& visit) {
  for (const NodeDef& node : graph.nodes) {
    visit(node);
    for (const GraphDef* body : subgraphs_of(node)) for_each_node(*body, visit);
  }
}

}  // namespace

std::optional<std::string> gap_of(const NodeDef& node, const Program& program) {
  if (program.custom_operator(node)) return std::nullopt;
  const Operator* const row = find_operator(node.domain, node.type);
  if (!row && !has_standard_body(node)) {
    return cat("the operator ", full_name(node), " is not supported");
  }
  if (auto gap = version_gap(node)) return gap;
  if (row && node.opset < row->since) {
    return cat(full_name(node), " needs opset ", row->since, ", but the model imports ",
               node.opset);
  }
  return std::nullopt;
}

bool has_gaps(const Program& program) {
  bool found = !program.document().gaps.empty();
  for_each_node(program.document().graph,
                [&](const NodeDef& node) { found = found || gap_of(node, program); });
  return found;
}

std::vector<std::string> find_problems(const Program& program, WeightStore& weights) {
  using Nodes = std::vector<const NodeDef*>;
  std::vector<std::string> lines = program.document().gaps;

  std::map<std::string, Nodes> gaps;
  for_each_node(program.document().graph, [&](const NodeDef& node) {
    if (const auto gap = gap_of(node, program)) gaps[*gap].push_back(&node);
  });
  const auto and_others = [](const Nodes& nodes) {
    return nodes.size() > 1 ? cat(" and ", nodes.size() - 1, " more") : "";
  };
  for (const auto& [gap, nodes] : gaps) {
    lines.push_back(cat(gap, " (node ", quote(name_of(*nodes[0])), and_others(nodes), ")"));
  }

  std::map<std::pair<std::string, std::string>, Nodes> failures;
  try_lowering(program, weights, [&](const NodeDef& node, const std::string& message) {
    failures[{node.type, message}].push_back(&node);
  });
  for (const auto& [failure, nodes] : failures) {
    lines.push_back(cat(describe(*nodes[0]), and_others(nodes), ": ", failure.second));
  }
  return lines;
}

}  // namespace infer::onnx
