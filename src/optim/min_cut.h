#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace infer {

/// Chooses which items to take, when each costs something to leave or to take, and when it costs
/// something to separate the members of a group. That is a minimum cut.
class MinCut {
 public:
  /// Returns the item's number.
  int add_item(int64_t cost_to_leave, int64_t cost_to_take);
  /// If `is_anchored`, the group has one more member, which is always left.
  void add_group(std::span<const int> members, bool is_anchored, int64_t cost_to_separate);

  /// Chooses as few items as it can, and returns a lower bound of what that saves. It
  /// takes linear time, so on a contrived network the choice may not be the best.
  int64_t solve();
  bool is_taken(int item) const { return vertices_[item].is_reached; }

 private:
  struct Vertex {
    int64_t supply = 0;  ///< What the source can still send it. If negative, the sink can take.
    int first_edge = -1;
    bool is_reached = false;
    int parent_edge = -1;
    int64_t flow = 0;
  };
  /// Edges come in pairs: the reverse of `e` is `e ^ 1`.
  struct Edge {
    int to;
    int next;
    int64_t room;
  };

  void add_edge(int from, int to, int64_t capacity);
  /// The vertices that the source can reach, each after its parent.
  std::vector<int> reach();
  /// Sends what it can along the edges from parents. Returns whether that was anything.
  bool send(const std::vector<int>& reached);

  std::vector<Vertex> vertices_;
  std::vector<Edge> edges_;
};

}  // namespace infer
