#include <algorithm>
#include <set>
#include <unordered_set>

#include "core/axis_change.h"
#include "core/order.h"
#include "ops/quantize.h"
#include "ops/views.h"
#include "optim/rules.h"

namespace infer {
namespace {

/// The values that must have their axes reordered if one of them does, and what that would gain.
///
/// The change spreads both ways through every operator that can work in the new order. It ends at
/// a constant or a transpose, which absorb it, or at any other operator, which costs a transpose.
class Region {
 public:
  Region(Value seed, Permutation change) : change_(std::move(change)), undo_(change_.inverse()) {
    add(seed);
    for (size_t next = 0; next < values_.size(); ++next) {
      const Value value = values_[next];
      spread_through(value.node());
      for (const Use& use : value.node().uses[value.slot()]) spread_through(*use.node);
    }
  }

  const Values& values() const { return values_; }

  /// How many fewer bytes would be transposed.
  int64_t saving() const {
    int64_t saved = 0;
    for (const Value& value : values_) {
      const Dims changed = change_(value.shape());
      const bool is_inner = passes(value.node());
      bool is_needed_as_it_is = false;
      for (const auto& [reader, index] : value.node().uses[value.slot()]) {
        if (const auto* after = reader->op.as<Transpose>()) {
          if (members_.contains(reader->output())) {
            return 0;  // It would have to change at both ends.
          }
          if (!absorbs(*after, value)) continue;
          saved += cost(after->order, value.shape(), value) -
                   cost(undo_.then(after->order), changed, value);
        } else if (!passes(*reader)) {
          is_needed_as_it_is = true;
        }
      }
      if (is_inner) {
        if (is_needed_as_it_is) saved -= cost(undo_, changed, value);
      } else if (const auto* before = value.produced_by<Transpose>()) {
        if (value.operand(0).produced_by<Transpose>()) return 0;  // Those two will merge first.
        const Dims& source = value.operand(0).shape();
        if (!is_needed_as_it_is) saved += cost(before->order, source, value);
        saved -= cost(before->order.then(change_), source, value);
      } else {
        saved -= cost(change_, value.shape(), value);
      }
    }
    return saved;
  }

  void draft(Patch& patch) const {
    std::unordered_map<Value, Value, ValueHash> changed;
    const auto changed_form = [&](Value value) {
      Value& known = changed[value];
      if (known) return known;
      const auto* before = value.produced_by<Transpose>();
      return known = before ? transpose(patch.tap(value.operand(0)), before->order.then(change_))
                            : transpose(patch.tap(value), change_);
    };
    for (const Node* node : inner_nodes_in_order()) {
      Values inputs;
      for (const Value& input : node->inputs) inputs.push_back(changed_form(input));
      patch.draft().set_name(node->name);
      const Values outputs = patch.draft().wire(*passing_.at(node), inputs);
      for (int slot = 0; slot < std::ssize(outputs); ++slot) {
        changed[node->output(slot)] = outputs[slot];
        patch.shunt(node->output(slot), transpose(outputs[slot], undo_));
      }
    }
    for (const Value& value : values_) {
      for (const auto& [reader, index] : value.node().uses[value.slot()]) {
        if (const auto* after = reader->op.as<Transpose>(); after && absorbs(*after, value)) {
          patch.shunt(reader->output(), transpose(changed_form(value), undo_.then(after->order)));
        }
      }
    }
  }

 private:
  static int64_t cost(const Permutation& order, const Dims& shape, Value value) {
    return AxisChange(shape, order).reorders() ? value.fact().typical_bytes() : 0;
  }

  /// Whether a transpose of the value is to read its changed form. Where that form is itself a
  /// transpose, the two would be merged again, and the same change proposed for ever.
  bool absorbs(const Transpose& after, Value value) const {
    return passes(value.node()) || after.order == change_;
  }

  void add(Value value) {
    if (!value.constant() && members_.insert(value).second) values_.push_back(value);
  }

  bool passes(const Node& node) const {
    const auto found = passing_.find(&node);
    return found != passing_.end() && found->second;
  }

  void spread_through(const Node& node) {
    const auto [entry, is_new] = passing_.try_emplace(&node);
    if (!is_new) return;
    entry->second = node.op.as<Dequantize>()
                        ? std::nullopt
                        : node.op.changed(AxisChange(values_[0].shape(), change_));
    if (!entry->second) return;
    inner_ids_.push_back(node.id);
    for (const Value& input : node.inputs) add(input);
    for (int slot = 0; slot < std::ssize(node.outputs); ++slot) add(node.output(slot));
  }

  std::vector<const Node*> inner_nodes_in_order() const {
    const std::deque<Node>& nodes = values_[0].graph().nodes();
    const auto needs = [&](int id, std::vector<int>& needed) {
      for (const Value& input : nodes[id].inputs) {
        if (passes(input.node())) needed.push_back(input.node().id);
      }
    };
    std::vector<const Node*> order;
    for (const int id :
         dependency_order(inner_ids_, needs, [&](int id) { return nodes[id].name; })) {
      order.push_back(&nodes[id]);
    }
    return order;
  }

  Permutation change_;
  Permutation undo_;
  Values values_;
  std::unordered_set<Value, ValueHash> members_;
  std::unordered_map<const Node*, std::optional<Op>> passing_;
  std::vector<int> inner_ids_;
};

/// Each transpose proposes the two changes that would remove it: one of its output, one of its
/// input.
class ChangeAxes {
 public:
  bool operator()(Match& m) {
    const Node& node = m.root();
    const Permutation& order = node.op.as<Transpose>()->order;
    return propose(m, node.output(), order.inverse()) || propose(m, node.inputs[0], order);
  }

 private:
  bool propose(Match& m, Value seed, const Permutation& change) {
    if (seed.constant() || explored_.contains({seed.node().id, seed.slot(), change})) return false;
    const Region region(seed, change);
    if (region.saving() > 0) {
      region.draft(m.patch());
      return true;
    }
    for (const Value& value : region.values()) {
      explored_.emplace(value.node().id, value.slot(), change);
    }
    return false;
  }

  std::set<std::tuple<int, int, Permutation>> explored_;
};

}  // namespace

Rule change_axes() { return {"change-axes", patterns::op<Transpose>(), ChangeAxes()}; }

}  // namespace infer
