#include "core/graph.h"

#include <algorithm>

#include "core/early_values.h"
#include "core/graph_ops.h"
#include "core/hash.h"
#include "core/job.h"
#include "core/weight_store.h"

namespace infer {
namespace {

/// A list in braces would copy it.
Facts only(Fact fact) {
  Facts facts;
  facts.push_back(std::move(fact));
  return facts;
}

const Op& const_op() {
  static const Op op = Const{};
  return op;
}

bool depends_on_call(const Node& node) {
  return node.op.as<Input>() || node.op.is_impure() ||
         std::ranges::any_of(node.inputs, [](Value input) { return input.node().varies; });
}

/// A graph and its plan are not charged to the heap, but one that is larger than any real model's
/// must fit beside what is.
void require_room_for_nodes(size_t count) {
  constexpr size_t kNodesBetweenChecks = 1 << 17;
  constexpr size_t kBytesOfNode = 2048;
  if (count > limits::kNodes) fail("the graph passes the limit of ", limits::kNodes, " nodes");
  if (count % kNodesBetweenChecks != 0) return;
  at_place([&] { return cat("a graph of ", count, " nodes"); },
           [&] { Job::heap().charge(count * kBytesOfNode); });
  Job::heap().refund(count * kBytesOfNode);
}

}  // namespace

Value Graph::add_input(int index, Fact fact) {
  return append(Input{index}, name_, {}, only(std::move(fact))).output();
}

Value Graph::add_constant(Constant constant) {
  size_t hash = combine_hashes(std::hash<void*>{}(constant.weight.get()), constant.view.offset);
  for (const int64_t size : constant.view.shape) hash = combine_hashes(hash, size);
  for (auto [known, end] = constants_.equal_range(hash); known != end;) {
    const Node& twin = *known->second;
    if (!twin.is_removed && twin.outputs[0].constant == constant) return twin.output();
    known = twin.is_removed ? constants_.erase(known) : std::next(known);
  }
  Fact fact{constant.dtype, to_dims(constant.view.shape)};
  if (fact.can_track_elements()) {
    const Tensor integers = constant.values().cast(DType::I64);
    fact.elements = to_dims(integers.values<int64_t>());
  }
  fact.constant = std::move(constant);
  return constants_.emplace(hash, &append(const_op(), name_, {}, only(std::move(fact))))
      ->second->output();
}

Value Graph::add_constant(const Tensor& values) { return add_constant(weights_.add(values)); }

Value Graph::add_dims(Dims elements, Shape shape, DType dtype) {
  if (const auto values = to_constants(elements)) {
    return add_constant(Tensor::copy(*values, std::move(shape)).cast(dtype));
  }
  const DimValues op{std::move(elements), std::move(shape), dtype};
  return append(op, name_, {}, op.infer({})).output();
}

void Graph::add_output(Value value) {
  append(Output{static_cast<int>(outputs_.size())}, name_, {&value, 1}, {});
}

Values Graph::wire(const Op& op, Inputs inputs) {
  poll_cancellation();
  Facts facts = op.infer(inputs);
  for (Fact& fact : facts) {
    for (Dim& size : fact.shape) size = ask_size(size);
    fact.typical_bytes();  // Refuses a rank or a size that is out of bounds.
  }
  if (Values known = early_values(*this, op, inputs, facts); !known.empty()) return known;

  const Node& node = append(op, name_, inputs, std::move(facts));
  Values outputs;
  for (int slot = 0; slot < std::ssize(node.outputs); ++slot) outputs.push_back(node.output(slot));
  return outputs;
}

Values Graph::outputs() const {
  Values values;
  for (const Node* sink : outputs_) values.push_back(sink->inputs[0]);
  return values;
}

std::vector<const Node*> Graph::roots() const {
  std::vector<const Node*> roots = measures_;
  roots.insert(roots.end(), outputs_.begin(), outputs_.end());
  return roots;
}

Node& Graph::append(Op op, std::string name, Inputs inputs, Facts outputs) {
  require_room_for_nodes(nodes_.size() + 1);
  Node& node = nodes_.emplace_back(Node{.graph = this,
                                        .id = static_cast<int>(nodes_.size()),
                                        .op = std::move(op),
                                        .name = std::move(name),
                                        .inputs = {inputs.begin(), inputs.end()},
                                        .outputs = std::move(outputs)});
  node.uses.resize(node.outputs.size());
  node.use_positions.resize(inputs.size());
  for (int index = 0; index < std::ssize(inputs); ++index) link({&node, index});
  node.varies = depends_on_call(node);
  if (node.op.as<Measure>()) measures_.push_back(&node);
  if (node.op.as<Output>()) outputs_.push_back(&node);
  return node;
}

void Graph::redirect(Use use, Value to) {
  unlink(use);
  const Value from = std::exchange(use.node->inputs[use.index], to);
  link(use);
  if (from.node().varies == to.node().varies) return;
  for (SmallVector<Node*, 8> pending{use.node}; !pending.empty();) {
    Node& next = *pending.back();
    pending.pop_back();
    if (next.varies == depends_on_call(next)) continue;
    next.varies = !next.varies;
    for (const Uses& uses : next.uses) {
      for (const Use& later : uses) pending.push_back(later.node);
    }
  }
}

std::vector<const Node*> Graph::remove_if_unused(const Node& node) {
  std::vector<const Node*> relieved;
  for (SmallVector<Node*, 8> pending{&nodes_[node.id]}; !pending.empty();) {
    Node& next = *pending.back();
    pending.pop_back();
    if (next.is_removed || next.outputs.empty()) continue;
    if (!std::ranges::all_of(next.uses, &Uses::empty)) {
      relieved.push_back(&next);
      continue;
    }
    for (int index = 0; index < std::ssize(next.inputs); ++index) {
      unlink({&next, index});
      pending.push_back(next.inputs[index].node_);
    }
    // Its memory serves the next node, while it is still in the cache.
    next = {.graph = this, .id = next.id, .op = const_op(), .is_removed = true};
  }
  return relieved;
}

void Graph::link(Use use) {
  const Value value = use.node->inputs[use.index];
  Uses& uses = value.node_->uses[value.slot_];
  use.node->use_positions[use.index] = static_cast<int>(uses.size());
  uses.push_back(use);
}

void Graph::unlink(Use use) {
  const Value value = use.node->inputs[use.index];
  Uses& uses = value.node_->uses[value.slot_];
  const int position = use.node->use_positions[use.index];
  const Use last = uses[position] = uses.back();
  last.node->use_positions[last.index] = position;
  uses.pop_back();
}

}  // namespace infer
