#include "optim/optimize.h"

#include <ranges>

#include "optim/rules.h"

namespace infer {
namespace {

/// What building left behind would otherwise look like users of the values that it reads.
void remove_dead_nodes(Graph& graph) {
  for (const Node& node : std::views::reverse(graph.nodes())) graph.remove_if_unused(node);
}

/// The forms that the device wants, and the decomposition of the composites that it refuses.
Rules requirements(const Target& target) {
  Rules rules = target.preferences();
  rules.push_back({"decompose", Pattern(), [&target](Match& m) {
                     const Node& node = m.root();
                     return node.op.is_composite() && !target.accepts(node.op, node.inputs) &&
                            m.replace(node.op.decompose(m.tap(node.inputs)));
                   }});
  for (Rule& rule : rules) rule.is_required = true;
  return rules;
}

}  // namespace

RewriteLog legalize(Graph& graph, const Target& target) {
  RewriteLog log;
  remove_dead_nodes(graph);
  rewrite(graph, requirements(target), log, 0);
  return log;
}

RewriteLog optimize(Graph& graph, const Target& target, size_t most_patches) {
  RewriteLog log;
  const auto pass = [&](const Rules& rules) { rewrite(graph, rules, log, most_patches); };
  remove_dead_nodes(graph);
  pass(simplifications());
  pass(simplifications() + composite_fusions() + attention_fusions() + padding_fusions() +
       integer_fusions() + Rules{fuse_rotary_embedding()});
  const auto lowering = [&] {
    return simplifications() + level_simplifications() + requirements(target);
  };
  pass(lowering());
  // A change of axes may give an operator a form that has to be lowered again.
  pass(lowering() + Rules{change_axes()});
  pass(elementwise_fusions(target) + target.fusions());
  return log;
}

}  // namespace infer
