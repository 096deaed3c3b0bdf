#include "optim/optimize.h"

#include <algorithm>
#include <ranges>

#include "ops/views.h"
#include "optim/rules.h"

namespace infer {
namespace {

/// What building left behind would otherwise look like users of the values that it reads.
void remove_dead_nodes(Graph& graph) {
  for (const Node& node : std::views::reverse(graph.nodes())) {
    if (std::ranges::all_of(node.uses, &Uses::empty)) graph.remove_if_unused(node);
  }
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

RewriteLog run_passes(Graph& graph, const Target& target, const Rules& for_loops,
                      size_t most_patches) {
  RewriteLog log;
  const auto pass = [&](const Rules& rules) { rewrite(graph, rules, log, most_patches); };
  const Pattern reshapes = patterns::op<Reshape>();
  const Pattern views = patterns::either({reshapes, patterns::op<Transpose>()});
  remove_dead_nodes(graph);
  pass(simplifications() + masking_fusions() + Rules{compact_constants()});
  // Reshapes in the middle of a pattern would hide it.
  pass(view_simplifications() + Rules{change_axes(reshapes)});
  pass(simplifications() + composite_fusions() + attention_fusions() + padding_fusions() +
       integer_fusions() + resampling_reorderings() + Rules{fuse_rotary_embedding()});
  pass(simplifications() + pushdowns() + Rules{move_unary_work(target)} + level_simplifications() +
       requirements(target));
  const size_t before = log.patches.size();
  pass(view_simplifications() + Rules{change_axes(views)} + for_loops);
  // A change of axes may give an operator a form that has to be lowered again.
  if (log.patches.size() > before) pass(simplifications() + requirements(target));
  pass(elementwise_fusions(target) + Rules{move_unary_work(target), merge_siblings(target)} +
       target.fusions());
  return log;
}

}  // namespace

RewriteLog legalize(Graph& graph, const Target& target) {
  RewriteLog log;
  remove_dead_nodes(graph);
  rewrite(graph, requirements(target), log, 0);
  return log;
}

RewriteLog optimize(Graph& graph, const Target& target, size_t most_patches) {
  // A trial leaves the loops in a body alone, or the time would multiply with each level.
  const auto on_trial = [&](Graph& body) { run_passes(body, target, {}, SIZE_MAX); };
  return run_passes(graph, target, {change_carried_axes(on_trial)}, most_patches);
}

}  // namespace infer
