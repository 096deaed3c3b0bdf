#include "optim/min_cut.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace infer {
namespace {

constexpr int64_t kUnlimited = INT64_MAX / 2;
constexpr int kMostRounds = 64;

}  // namespace

int MinCut::add_item(int64_t cost_to_leave, int64_t cost_to_take) {
  vertices_.push_back({.supply = cost_to_leave - cost_to_take});
  return static_cast<int>(vertices_.size()) - 1;
}

void MinCut::add_group(std::span<const int> members, bool is_anchored, int64_t cost_to_separate) {
  // Taking any member takes `some`, and leaving any leaves `all`.
  const int some = add_item(0, is_anchored ? cost_to_separate : 0);
  for (const int member : members) add_edge(member, some, kUnlimited);
  if (is_anchored) return;
  const int all = add_item(0, 0);
  add_edge(some, all, cost_to_separate);
  for (const int member : members) add_edge(all, member, kUnlimited);
}

int64_t MinCut::solve() {
  std::vector<int> reached = reach();
  for (int round = 0; round < kMostRounds && send(reached); ++round) reached = reach();
  // Every edge out of these vertices is full, so their supply is what the cut saves.
  int64_t saving = 0;
  for (const int vertex : reached) saving += vertices_[vertex].supply;
  return saving;
}

void MinCut::add_edge(int from, int to, int64_t capacity) {
  const auto number = static_cast<int>(edges_.size());
  edges_.push_back({to, std::exchange(vertices_[from].first_edge, number), capacity});
  edges_.push_back({from, std::exchange(vertices_[to].first_edge, number + 1), 0});
}

std::vector<int> MinCut::reach() {
  std::vector<int> reached;
  for (int number = 0; number < std::ssize(vertices_); ++number) {
    Vertex& vertex = vertices_[number];
    vertex = {vertex.supply, vertex.first_edge, vertex.supply > 0};
    if (vertex.is_reached) reached.push_back(number);
  }
  for (size_t next = 0; next < reached.size(); ++next) {
    for (int edge = vertices_[reached[next]].first_edge; edge >= 0; edge = edges_[edge].next) {
      Vertex& neighbour = vertices_[edges_[edge].to];
      if (edges_[edge].room == 0 || std::exchange(neighbour.is_reached, true)) continue;
      neighbour.parent_edge = edge;
      reached.push_back(edges_[edge].to);
    }
  }
  return reached;
}

bool MinCut::send(const std::vector<int>& reached) {
  // From the leaves up, each vertex asks for what it and its children could pass to the sink.
  for (const int number : std::views::reverse(reached)) {
    Vertex& vertex = vertices_[number];
    const int edge = vertex.parent_edge;
    if (edge < 0) continue;
    vertex.flow = std::min(vertex.flow - vertex.supply, edges_[edge].room);
    vertices_[edges_[edge ^ 1].to].flow += vertex.flow;
  }
  // From the roots down, each takes that from its parent, as far as the parent has it to spare.
  bool has_sent = false;
  for (const int number : reached) {
    Vertex& vertex = vertices_[number];
    const int edge = vertex.parent_edge;
    if (edge < 0) continue;
    Vertex& parent = vertices_[edges_[edge ^ 1].to];
    const int64_t amount = std::clamp<int64_t>(parent.supply, 0, vertex.flow);
    parent.supply -= amount;
    vertex.supply += amount;
    edges_[edge].room -= amount;
    edges_[edge ^ 1].room += amount;
    has_sent = has_sent || amount > 0;
  }
  return has_sent;
}

}  // namespace infer
