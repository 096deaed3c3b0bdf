#include "loaders/onnx/growth.h"

#include <algorithm>
#include <array>
#include <deque>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

namespace infer::onnx {
namespace {

/// An input of an attention operator that is a cache, and the axis of its positions.
struct Cache {
  std::string_view domain;
  std::string_view type;
  int input;
  int axis;
};

constexpr std::string_view kMicrosoft = "com.microsoft";
constexpr std::array kCaches{Cache{"", "Attention", 4, 2},
                             Cache{"", "Attention", 5, 2},
                             Cache{kMicrosoft, "Attention", 4, 3},
                             Cache{kMicrosoft, "QAttention", 8, 3},
                             Cache{kMicrosoft, "GroupQueryAttention", 3, 2},
                             Cache{kMicrosoft, "GroupQueryAttention", 4, 2},
                             Cache{kMicrosoft, "MultiHeadAttention", 6, 2},
                             Cache{kMicrosoft, "MultiHeadAttention", 7, 2}};

/// The results of these have the axes of their first input.
constexpr auto kKeepAxes = std::to_array<std::string_view>(
    {"Identity", "Cast", "CastLike", "Slice", "Split", "QuantizeLinear", "DequantizeLinear"});

/// For each axis of a value, the axis of the state that it runs along.
using Axes = std::vector<int>;

template <class T>
const T* attribute(const NodeDef& node, std::string_view name) {
  return std::get_if<T>(find_attribute(node, name));
}

/// A step from one value to another.
struct Edge {
  /// The axis of the state along which the step joins more to it.
  std::optional<int> joined_axis(const Axes& axes) const {
    if (!node) return std::nullopt;
    std::optional<int64_t> axis;
    if (const auto* given = attribute<int64_t>(*node, "axis");
        given && node->type == "Concat" && node->inputs.size() > 1) {
      axis = *given < 0 ? *given + std::ssize(axes) : *given;
    }
    for (const Cache& cache : kCaches) {
      if (cache.domain == node->domain && cache.type == node->type && cache.input == input) {
        axis = cache.axis;
      }
    }
    if (!axis || *axis < 0 || *axis >= std::ssize(axes)) return std::nullopt;
    return axes[*axis];
  }

  /// Nothing, if the axes cannot be followed through the step.
  std::optional<Axes> axes_after(const Axes& axes) const {
    if (!node || node->type == "Concat") return axes;
    if (input == 0 && std::ranges::count(kKeepAxes, node->type) > 0) return axes;
    if (node->type != "Transpose") return std::nullopt;
    const auto* order = attribute<std::vector<int64_t>>(*node, "perm");
    if (!order) return Axes(axes.rbegin(), axes.rend());
    Axes moved;
    for (const int64_t axis : *order) {
      if (axis < 0 || axis >= std::ssize(axes)) return std::nullopt;
      moved.push_back(axes[axis]);
    }
    return moved;
  }

  std::string_view to;
  const NodeDef* node = nullptr;  ///< Null from the output of a branch to that of its If.
  int input = 0;
};

/// Where each value goes, through both branches of every If.
class Flow {
 public:
  explicit Flow(const GraphDef& graph) { add(graph); }

  std::optional<int> growing_axis(const Port& state, std::string_view output) const {
    if (!state.shape) return std::nullopt;
    Axes own(state.shape->size());
    std::iota(own.begin(), own.end(), 0);
    std::unordered_set<std::string_view> seen;
    for (std::deque<std::pair<std::string_view, Axes>> pending{{state.name, own}}; !pending.empty();
         pending.pop_front()) {
      const auto& [name, axes] = pending.front();
      for (const Edge& edge : edges_from(name)) {
        const auto axis = edge.joined_axis(axes);
        if (axis && !(*state.shape)[*axis].size && leads_to(edge.to, output)) return axis;
        const auto after = edge.axes_after(axes);
        if (after && seen.insert(edge.to).second) pending.emplace_back(edge.to, *after);
      }
    }
    return std::nullopt;
  }

 private:
  void add(const GraphDef& graph) {
    for (const NodeDef& node : graph.nodes) {
      // What is computed from a shape holds none of the state.
      if (node.type == "Shape") continue;
      for (int input = 0; input < std::ssize(node.inputs); ++input) {
        if (node.inputs[input].empty()) continue;
        // Last first, since an attention's caches come after its result.
        for (auto to = node.outputs.rbegin(); to != node.outputs.rend(); ++to) {
          edges_[node.inputs[input]].push_back({*to, &node, input});
        }
      }
      for (const std::string_view key : {"then_branch", "else_branch"}) {
        const auto* branch = attribute<std::shared_ptr<GraphDef>>(node, key);
        if (!branch) continue;
        add(**branch);
        const std::vector<Port>& results = (*branch)->outputs;
        for (size_t index = 0; index < std::min(results.size(), node.outputs.size()); ++index) {
          edges_[results[index].name].push_back({node.outputs[index]});
        }
      }
    }
  }

  std::span<const Edge> edges_from(std::string_view name) const {
    const auto found = edges_.find(name);
    return found == edges_.end() ? std::span<const Edge>() : found->second;
  }

  bool leads_to(std::string_view from, std::string_view to) const {
    std::unordered_set<std::string_view> seen;
    for (std::deque pending{from}; !pending.empty(); pending.pop_front()) {
      if (pending.front() == to) return true;
      for (const Edge& edge : edges_from(pending.front())) {
        if (seen.insert(edge.to).second) pending.push_back(edge.to);
      }
    }
    return false;
  }

  std::unordered_map<std::string_view, std::vector<Edge>> edges_;
};

}  // namespace

std::vector<std::optional<int>> find_growing_axes(const GraphDef& graph,
                                                  std::span<const StateLink> links) {
  const Flow flow(graph);
  std::vector<std::optional<int>> axes;
  for (const StateLink& link : links) {
    axes.push_back(
        flow.growing_axis(*std::ranges::find(graph.inputs, link.input, &Port::name), link.output));
  }
  return axes;
}

}  // namespace infer::onnx
