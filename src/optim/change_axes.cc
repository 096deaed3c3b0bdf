#include <algorithm>
#include <array>
#include <memory_resource>
#include <unordered_map>
#include <utility>

#include "core/order.h"
#include "optim/min_cut.h"
#include "optim/passage.h"
#include "optim/rules.h"
#include "optim/views.h"

namespace infer {
namespace {

template <class T>
using ByValue = std::pmr::unordered_map<Value, T, ValueHash>;

/// The changes that have been tried on each value. None is proposed twice, and only so many spread
/// from one value, which keeps the time linear.
class History {
 public:
  bool is_worth_proposing(Value value, const AxisChange& change) {
    const Tried& tried = tried_on(value);
    return tried.size() < kMostTries &&
           std::ranges::none_of(tried, [&](const SharedChange& old) { return *old == change; });
  }
  /// Returns whether the change may spread from the value.
  bool note(Value value, const SharedChange& change) {
    Tried& tried = tried_on(value);
    if (tried.size() == kMostTries) return false;
    tried.push_back(change);
    return true;
  }

 private:
  static constexpr size_t kMostTries = 16;
  using Tried = SmallVector<SharedChange, 2>;

  /// Nodes that are near in the graph are near here too, which a hash table would not keep so.
  Tried& tried_on(Value value) {
    const Node& node = value.node();
    if (node.id >= std::ssize(first_slots_)) first_slots_.resize(node.id + 1, kNone);
    if (first_slots_[node.id] == kNone) {
      first_slots_[node.id] = static_cast<int>(tried_.size());
      tried_.resize(tried_.size() + node.outputs.size());
    }
    return tried_[first_slots_[node.id] + value.slot()];
  }

  static constexpr int kNone = -1;
  std::vector<int> first_slots_;  // By node.
  std::vector<Tried> tried_;
};

/// All the nodes that a change can spread to from one value, and the best of them to change.
///
/// A value between a node that changes and one that does not gets a view that converts it. So any
/// choice of nodes computes the same, and only its cost is in question.
class Region {
 public:
  Region(Value seed, const SharedChange& change, History& history)
      : room_(change->reorders() ? SIZE_MAX : kPortsForReshapes) {
    add_wire(seed, change, change);
    for (size_t next = 0; next < wires_.size(); ++next) {
      const Value value = wires_[next].value;
      const SharedChange spreading = wires_[next].spreading;
      if (!history.note(value, wires_[next].change)) continue;
      const Node& producer = value.node();
      visit(producer, static_cast<int>(producer.inputs.size()) + value.slot(), spreading);
      for (const auto& [reader, index] : producer.uses[value.slot()]) {
        visit(*reader, index, spreading);
      }
    }
  }

  /// Returns whether changing some of the nodes lowers the cost.
  bool choose() {
    for (const Member& member : members_) {
      cut_.add_item(cost_of(member.node->output()), member.passage.cost);
    }
    for (const Wire& wire : wires_) {
      const bool is_anchored = wire.ends.size() <= wire.value.use_count();
      cut_.add_group(wire.ends, is_anchored, cost_of(*wire.change, wire.value));
    }
    return cut_.solve() > 0;
  }

  void draft(Patch& patch) {
    for (const int number : chosen_in_order()) {
      const auto& [node, passage, changes] = members_[number];
      patch.draft().set_name(node->name);
      Values inputs;
      for (size_t port = 0; port < node->inputs.size(); ++port) {
        inputs.push_back(form_of(node->inputs[port], changes[port], patch));
      }
      const Values outputs = passage.wire(inputs);
      for (int slot = 0; slot < std::ssize(outputs); ++slot) {
        const Value old = node->output(slot);
        const auto& change = changes[inputs.size() + slot];
        if (change) changed_[old] = outputs[slot];
        if (change && !is_read_unchanged(old)) continue;
        unchanged_[old] = change ? rearrange(outputs[slot], change->inverse()) : outputs[slot];
        patch.shunt(old, unchanged_[old]);
      }
    }
  }

 private:
  struct Wire {
    Value value;
    SharedChange spreading;
    SharedChange change;         ///< That one, fitted to the value.
    std::pmr::vector<int> ends;  ///< The members that would write or read it changed.
  };
  struct Member {
    const Node* node;
    Passage passage;
    std::vector<SharedChange> changes = {};  ///< Fitted to each port.
  };
  static constexpr int kBlocks = -1;
  /// Reshapes cost next to nothing, so it pays to look for their partners only nearby.
  static constexpr size_t kPortsForReshapes = 64;

  Wire& add_wire(Value value, const SharedChange& spreading, const SharedChange& change) {
    const auto [entry, is_new] = wire_numbers_.try_emplace(value, wires_.size());
    if (is_new) wires_.push_back({value, spreading, change, std::pmr::vector<int>(&memory_)});
    return wires_[entry->second];
  }

  void visit(const Node& node, int port, const SharedChange& change) {
    const size_t ports = node.inputs.size() + node.outputs.size();
    if (ports > room_) return;
    const auto [entry, is_new] = member_numbers_.try_emplace(&node, kBlocks);
    if (!is_new) return;
    auto passage = passage_through(node, port, change);
    if (!passage) return;
    Member member{&node, *std::move(passage)};
    if (!fit_changes(member)) return;
    entry->second = static_cast<int>(members_.size());
    room_ -= ports;
    for (int each = 0; each < std::ssize(member.changes); ++each) {
      const Value value = value_at(node, each);
      // Each reader gets a constant of its own, so a shared one is never a conflict.
      if (!member.changes[each] || value.constant()) continue;
      add_wire(value, member.passage.changes[each], member.changes[each])
          .ends.push_back(entry->second);
    }
    members_.push_back(std::move(member));
  }

  /// Fails if a value cannot undergo its change, or is to undergo another as well.
  bool fit_changes(Member& member) const {
    const std::vector<SharedChange>& wanted = member.passage.changes;
    member.changes.reserve(wanted.size());
    for (int port = 0; port < std::ssize(wanted); ++port) {
      const Value value = value_at(*member.node, port);
      auto& change = member.changes.emplace_back();
      if (!wanted[port]) continue;
      const auto known = wire_numbers_.find(value);
      const Wire* const wire = known == wire_numbers_.end() ? nullptr : &wires_[known->second];
      change = wire && wire->spreading == wanted[port] ? wire->change : fitted(wanted[port], value);
      if (!change || value.fact().is_empty() || is_container(value.dtype())) return false;
      if (change->does_nothing()) change.reset();
      if (change && wire && wire->change != change && *wire->change != *change) return false;
    }
    return true;
  }

  std::vector<int> chosen_in_order() const {
    std::vector<int> chosen;
    for (int number = 0; number < std::ssize(members_); ++number) {
      if (cut_.is_taken(number)) chosen.push_back(number);
    }
    const auto needs = [&](int number, std::vector<int>& needed) {
      for (const Value& input : members_[number].node->inputs) {
        const auto found = member_numbers_.find(&input.node());
        if (found != member_numbers_.end() && found->second != kBlocks &&
            cut_.is_taken(found->second)) {
          needed.push_back(found->second);
        }
      }
    };
    return dependency_order(chosen, needs, [&](int number) { return members_[number].node->name; });
  }

  /// For a value that a chosen node writes changed.
  bool is_read_unchanged(Value value) const {
    const auto is_chosen = [&](int member) { return cut_.is_taken(member); };
    const auto& ends = wires_[wire_numbers_.at(value)].ends;
    return std::cmp_less_equal(std::ranges::count_if(ends, is_chosen), value.use_count());
  }

  /// A value of the graph, in the draft.
  Value form_of(Value value, const SharedChange& change, Patch& patch) {
    const auto plain = [&] {
      const auto redrawn = unchanged_.find(value);
      return redrawn == unchanged_.end() ? patch.tap(value) : redrawn->second;
    };
    if (!change) return plain();
    if (value.constant()) return rearrange(plain(), *change);
    Value& changed = changed_[value];
    if (!changed) changed = rearrange(plain(), *change);
    return changed;
  }

  size_t room_;
  std::array<std::byte, 16384> first_memory_;  // Enough for most regions.
  std::pmr::monotonic_buffer_resource memory_{first_memory_.data(), first_memory_.size()};
  std::pmr::vector<Wire> wires_{&memory_};
  ByValue<size_t> wire_numbers_{&memory_};
  std::pmr::vector<Member> members_{&memory_};
  std::pmr::unordered_map<const Node*, int> member_numbers_{&memory_};
  MinCut cut_;
  ByValue<Value> unchanged_{&memory_};
  ByValue<Value> changed_{&memory_};
};

/// A view proposes the two changes that would remove it: one of its output, one of its input.
class ChangeAxes {
 public:
  bool operator()(Match& m) {
    const Value result = m.root().output();
    const auto change = change_behind(result);
    return change && !result.fact().is_empty() &&
           (propose(m, result, change->inverse()) || propose(m, result.operand(0), *change));
  }

 private:
  bool propose(Match& m, Value seed, const AxisChange& change) {
    if (seed.constant() || !history_.is_worth_proposing(seed, change)) return false;
    Region region(seed, std::make_shared<AxisChange>(change), history_);
    if (!region.choose()) return false;
    region.draft(m.patch());
    return true;
  }

  History history_;
};

}  // namespace

Rule change_axes(const Pattern& proposers) { return {"change-axes", proposers, ChangeAxes()}; }

}  // namespace infer
