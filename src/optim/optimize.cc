#include "optim/optimize.h"

#include <ranges>

#include "optim/rules.h"

namespace infer {
namespace {

/// What building left behind would otherwise look like users of the values that it reads.
void remove_dead_nodes(Graph& graph) {
  for (const Node& node : std::views::reverse(graph.nodes())) graph.remove_if_unused(node);
}

Rules decomposition(const Target& target) {
  return {{"decompose", Pattern(), [&target](Match& m) {
             const Node& node = m.root();
             if (!node.op.is_composite() || target.accepts(node.op, node.inputs)) return false;
             return m.replace(node.op.decompose(m.tap(node.inputs)));
           }}};
}

}  // namespace

RewriteLog legalize(Graph& graph, const Target& target) {
  RewriteLog log;
  remove_dead_nodes(graph);
  rewrite(graph, target.preferences() + decomposition(target), log);
  return log;
}

RewriteLog optimize(Graph& graph, const Target& target) {
  RewriteLog log;
  remove_dead_nodes(graph);
  rewrite(graph, simplifications(), log);
  rewrite(graph,
          simplifications() + composite_fusions() + attention_fusions() + padding_fusions() +
              integer_fusions() + Rules{fuse_rotary_embedding()},
          log);
  const auto lowering = [&] {
    return simplifications() + level_simplifications() + target.preferences() +
           decomposition(target);
  };
  rewrite(graph, lowering(), log);
  // A change of axes may give an operator a form that has to be lowered again.
  rewrite(graph, lowering() + Rules{change_axes()}, log);
  rewrite(graph, elementwise_fusions(target) + target.fusions(), log);
  return log;
}

}  // namespace infer
