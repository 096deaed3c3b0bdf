#include "core/order.h"

#include <algorithm>

#include "core/graph.h"

namespace infer {

std::vector<int> dependency_order(std::span<const int> roots, const Needs& needs,
                                  const std::function<std::string(int)>& name) {
  // Depth first, on a stack of our own: real graphs are deeper than the call stack allows.
  struct Visit {
    int item;
    size_t pending_below;
  };
  std::vector<int> order;
  enum class State : std::uint8_t { New, OnPath, Done };
  std::vector<State> states;
  std::vector<Visit> path;
  std::vector<int> pending(roots.rbegin(), roots.rend());
  while (!pending.empty() || !path.empty()) {
    if (!path.empty() && path.back().pending_below == pending.size()) {
      states[order.emplace_back(path.back().item)] = State::Done;
      path.pop_back();
      continue;
    }
    const int item = pending.back();
    pending.pop_back();
    if (item >= std::ssize(states)) states.resize(item + 1);
    if (states[item] == State::New) {
      states[item] = State::OnPath;
      path.push_back({item, pending.size()});
      needs(item, pending);
      std::reverse(pending.begin() + std::ptrdiff_t(path.back().pending_below), pending.end());
    } else if (states[item] == State::OnPath) {
      std::vector<std::string> cycle;
      for (auto visit = std::ranges::find(path, item, &Visit::item); visit != path.end(); ++visit) {
        cycle.push_back(name(visit->item));
      }
      fail("the graph has a cycle: ", join(cycle, " needs "), " needs ", cycle.front());
    }
  }
  return order;
}

std::vector<const Node*> evaluation_order(std::span<const Node* const> roots) {
  if (roots.empty()) return {};
  const std::deque<Node>& nodes = roots[0]->graph->nodes();
  std::vector<int> ids;
  for (const Node* root : roots) ids.push_back(root->id);
  const auto needs = [&](int id, std::vector<int>& needed) {
    for (const Value& input : nodes[id].inputs) needed.push_back(input.node().id);
  };
  std::vector<const Node*> order;
  for (const int id : dependency_order(ids, needs, [&](int id) { return quote(nodes[id].name); })) {
    order.push_back(&nodes[id]);
  }
  return order;
}

}  // namespace infer
