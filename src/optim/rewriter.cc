#include "optim/rewriter.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "core/job.h"
#include "core/order.h"

namespace infer {
namespace {

/// For each type of operator, the rules that can end in it.
class RuleIndex {
 public:
  explicit RuleIndex(const Rules& rules) : rules_(rules) {
    for (const Rule& rule : rules) root_types_.push_back(rule.pattern.root_types());
  }

  const std::vector<const Rule*>& rules_for(const Op& op) {
    const auto [entry, is_new] = by_type_.try_emplace(op.type());
    if (!is_new) return entry->second;
    const auto fits = [&](const std::string_view* type) { return !type || type == op.type(); };
    for (size_t index = 0; index < rules_.size(); ++index) {
      if (std::ranges::any_of(root_types_[index], fits)) entry->second.push_back(&rules_[index]);
    }
    return entry->second;
  }

 private:
  const Rules& rules_;
  std::vector<std::vector<const std::string_view*>> root_types_;  // Of each rule.
  std::unordered_map<const std::string_view*, std::vector<const Rule*>> by_type_;
};

/// Nodes to look at. It starts in evaluation order, and nodes near a patch jump the queue unless
/// they are already in it, so a node's operands have settled by the time that it is reached.
class Worklist {
 public:
  explicit Worklist(const Graph& graph) { add(evaluation_order(graph.roots())); }

  void add(const std::vector<const Node*>& nodes) {
    for (const Node* node : std::views::reverse(nodes)) {
      is_waiting_.resize(node->graph->nodes().size());
      if (!is_waiting_[node->id]) waiting_.push_back(node);
      is_waiting_[node->id] = true;
    }
  }

  const Node* next() {
    while (!waiting_.empty()) {
      const Node* const node = waiting_.back();
      waiting_.pop_back();
      is_waiting_[node->id] = false;
      if (!node->is_removed && !node->outputs.empty()) return node;
    }
    return nullptr;
  }

 private:
  std::vector<const Node*> waiting_;
  std::vector<bool> is_waiting_;
};

}  // namespace

void rewrite(Graph& graph, const Rules& rules, RewriteLog& log, size_t most_patches) {
  RuleIndex index(rules);
  Worklist worklist(graph);
  Pattern::Bindings bindings;
  // No real graph comes near this. It keeps the time linear whatever the rules make of each other.
  const size_t most_nodes = 32 * graph.nodes().size() + 4096;
  while (const Node* node = worklist.next()) {
    poll_cancellation();
    if (graph.nodes().size() > most_nodes && log.patches.size() < most_patches) {
      log.declined.insert("a pass was cut short, since it had rewritten the graph many times over");
      most_patches = log.patches.size();
    }
    for (const Rule* rule : index.rules_for(node->op)) {
      if (log.patches.size() >= most_patches && !rule->is_required) continue;
      if (!rule->pattern.match(node->output(), bindings)) continue;
      Match match(rule->name, *node, bindings);
      if (at_place([&] { return quote(node->name); }, [&] { return rule->propose(match); })) {
        log.patches.push_back(match.patch().describe());
        worklist.add(match.patch().apply());
        break;
      }
      if (!match.reason().empty()) {
        log.declined.insert(cat(rule->name, " at ", quote(node->name), ": ", match.reason()));
      }
    }
  }
}

}  // namespace infer
