#include "ops/gradient.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/job.h"
#include "ops/elementwise.h"
#include "ops/views.h"

namespace infer {
namespace {

/// A container may hold floats. No rule takes one, so that is an error rather than a zero.
bool carries_gradient(Value value) {
  return (is_float(value.dtype()) || is_container(value.dtype())) && !value.fact().is_empty();
}

void require_floats(Value value, std::string_view role) {
  if (!is_float(value.dtype())) {
    fail("there is no gradient ", role, " ", quote(value.node().name), ", which is ",
         value.dtype());
  }
}

/// Nodes are numbered as they are wired. So when the highest number is always taken next, a
/// value's gradient is the sum from all its readers before it is used.
class Reversal {
 public:
  explicit Reversal(Inputs watched) : graph_(watched[0].graph()) {
    for (const Value& value : watched) watched_.insert(value.node().id);
  }

  void run(Value of, Value gradient) {
    add(of, gradient);
    while (!pending_.empty()) {
      poll_cancellation();
      const Node& node = graph_.nodes()[pending_.extract(std::prev(pending_.end())).value()];
      graph_.set_name(cat(node.name, "/gradient"));
      at_place([&] { return cat("the gradient of ", node.op.name(), " ", quote(node.name)); },
               [&] { node.op.is_composite() ? pass_to_parts(node) : pass_to_inputs(node); });
    }
    refuse_if_rules_are_missing();
  }

  Value gradient_of(Value value) const {
    const auto sum = sums_.find(value);
    return sum == sums_.end() ? filled_like(value, 0) : sum->second;
  }

 private:
  bool is_reached(Value value) const {
    return is_reached_[value.node().id] && carries_gradient(value);
  }

  /// Whether a path of floats leads to it from a watched value.
  bool depends(Value value) {
    while (std::ssize(is_reached_) <= value.node().id) {
      const Node& next = graph_.nodes()[is_reached_.size()];
      const auto reaches = [&](Value input) { return is_reached(input); };
      is_reached_.push_back(watched_.contains(next.id) ||
                            std::ranges::any_of(next.inputs, reaches));
    }
    return is_reached(value);
  }

  void add(Value value, Value share) {
    if (!depends(value)) return;
    const auto [sum, is_new] = sums_.try_emplace(value, share);
    if (!is_new) sum->second = sum->second + share;
    pending_.insert(value.node().id);
  }

  /// The parts get the highest numbers, and so are done next.
  void pass_to_parts(const Node& node) {
    const Values results = node.op.decompose(node.inputs);
    for (int slot = 0; slot < std::ssize(results); ++slot) {
      if (sums_.contains(node.output(slot))) add(results[slot], sums_.at(node.output(slot)));
    }
  }

  void pass_to_inputs(const Node& node) {
    const Value result = node.output();
    const Value gradient = is_float(result.dtype()) ? gradient_of(result) : Value();
    for (int index = 0; index < std::ssize(node.inputs); ++index) {
      const Value input = node.inputs[index];
      if (!depends(input)) continue;
      const Value share =
          gradient ? node.op.gradient({node.inputs, index, result, gradient}) : Value();
      if (share) {
        add(input, share);
      } else {
        // The search goes on, to name every operator that lacks a rule.
        lacking_.emplace(node.id, &node);
        pending_.insert(input.node().id);
      }
    }
  }

  void refuse_if_rules_are_missing() const {
    std::set<std::string_view> operators;
    std::set<std::string_view> places;
    std::vector<std::string> lines;
    for (const auto& [id, node] : lacking_) {
      // What follows in the same node of the file only unpacks the result.
      if (!places.insert(node->name).second || !operators.insert(node->op.name()).second) continue;
      lines.push_back(cat(node->op.name(), " ", quote(node->name)));
    }
    if (!lines.empty()) unsupported("there is no gradient rule for ", join(lines, ", "));
  }

  Graph& graph_;
  std::set<int> watched_;
  std::vector<bool> is_reached_;  // By node.
  std::set<int> pending_;
  std::unordered_map<Value, Value, ValueHash> sums_;
  std::map<int, const Node*> lacking_;
};

}  // namespace

Value watch(Value x) {
  return x.graph()
      .append(Reshape{x.shape()}, x.node().name, {&x, 1}, {{x.dtype(), x.shape()}})
      .output();
}

Values differentiate(Value of, Value weights, Inputs watched) {
  require_floats(of, "of");
  for (const Value& value : watched) require_floats(value, "with respect to");
  const auto seed = [&] {
    return weights ? broadcast_to(cast(weights, of.dtype()), of.shape()) : filled_like(of, 1);
  };
  Reversal reversal(watched);
  reversal.run(of, at_place([] { return "the weights of the gradient"; }, seed));
  Values gradients;
  for (const Value& value : watched) gradients.push_back(reversal.gradient_of(value));
  return gradients;
}

}  // namespace infer
