#include "runtime/placement.h"

#include <algorithm>

#include "core/graph_ops.h"
#include "optim/min_cut.h"

namespace infer {
namespace {

enum class Side : std::uint8_t { Either, Host, Device };

Tensor host_view(Address address, DType dtype, const Shape& shape) {
  return Tensor::borrow(static_cast<std::byte*>(address.buffer) + address.offset, dtype, shape);
}

class TransferKernel final : public Kernel {
 public:
  TransferKernel(const Backend& device, bool is_to_host, DType dtype)
      : device_(device), is_to_host_(is_to_host), dtype_(dtype) {}

  std::string name() const override { return "transfer"; }

  Launch bind(const BoundOperands& operands) const override {
    return {[this, shape = operands.outputs[0]](const Frame& frame) {
      if (!is_to_host_) {
        return device_.write(host_view(frame.inputs[0], dtype_, shape), frame.outputs[0]);
      }
      const Download download{frame.inputs[0], host_view(frame.outputs[0], dtype_, shape)};
      device_.read({&download, 1});
    }};
  }

 private:
  const Backend& device_;
  bool is_to_host_;
  DType dtype_;
};

bool is_shape_like(const Fact& fact) {
  const auto shape = to_constants(fact.shape);
  return !is_float(fact.dtype) && shape && volume(*shape) <= kTrackedElements;
}

bool all_operands(const Node& node, bool (*test)(const Fact&)) {
  return std::ranges::all_of(node.inputs, test, &Value::fact) &&
         std::ranges::all_of(node.outputs, test);
}

bool is_state(const Node& node, std::span<const StateWiring> states) {
  const auto* output = node.op.as<Output>();
  if (!output && !node.op.as<Input>()) return false;
  return std::ranges::any_of(states, [&](const StateWiring& state) {
    return output ? state.output == output->index : state.input == node.output();
  });
}

/// Whether it is an `Input` or an `Output` that the executor moves to or from the caller.
template <class Port>
bool is_callers(const Node& node, std::span<const StateWiring> states) {
  return node.op.as<Port>() && !is_state(node, states);
}

Side required_side(const Node& node, std::span<const StateWiring> states, const Backend& device) {
  if (is_state(node, states)) return Side::Device;
  if (node.is_removed || node.op.as<Input>() || node.op.as<Output>() || node.op.as<Const>() ||
      node.op.as<Measure>() ||
      !all_operands(node, [](const Fact& fact) { return is_plain(fact.dtype); })) {
    return Side::Host;
  }
  if (node.op.is_view()) return Side::Either;
  if (!device.accepts(node.op, node.inputs)) return Side::Host;
  return all_operands(node, is_shape_like) ? Side::Either : Side::Device;
}

// The costs, each of which outweighs the next. A transfer waits for the device, whatever its size.
constexpr int64_t kWrongSide = int64_t{1} << 40;
constexpr int64_t kTransfer = 1 << 20;
constexpr int64_t kTensorViewOnHost = 1 << 8;  // The host would have to copy it.
constexpr int64_t kTransferWithoutWait = 1;    // An input's, or a hoisted one.

int64_t cost_on_host(const Node& node, Side side) {
  if (side != Side::Either) return side == Side::Device ? kWrongSide : 0;
  return all_operands(node, is_shape_like) ? 0 : kTensorViewOnHost;
}

}  // namespace

std::unique_ptr<Kernel> Transfer::kernel(const Backend& device, DType dtype) const {
  return std::make_unique<TransferKernel>(device, is_to_host, dtype);
}

Placement::Placement(Graph& graph, std::span<const StateWiring> states, Backends both)
    : backends(both) {
  if (backends.device.is_host()) return;
  MinCut cut;  // To take a node is to run it on the device.
  std::vector<Side> sides;
  Values values;
  for (const Node& node : graph.nodes()) {
    const Side side = sides.emplace_back(required_side(node, states, backends.device));
    cut.add_item(cost_on_host(node, side), side == Side::Host ? kWrongSide : 0);
    if (node.is_removed || node.op.as<Const>()) continue;
    for (int slot = 0; slot < std::ssize(node.outputs); ++slot) values.push_back(node.output(slot));
  }
  for (const Value& value : values) {
    std::vector<int> members{value.node().id};
    for (const Use& use : value.node().uses[value.slot()]) {
      if (!is_callers<Output>(*use.node, states)) members.push_back(use.node->id);
    }
    const bool waits = value.node().varies && !is_callers<Input>(value.node(), states);
    cut.add_group(members, false, waits ? kTransfer : kTransferWithoutWait);
  }
  cut.solve();
  for (int id = 0; const Side side : sides) {
    is_on_host_.push_back(side == Side::Either ? !cut.is_taken(id) : side == Side::Host);
    ++id;
  }
  for (const Node& node : graph.nodes()) {
    // The executor fetches the caller's outputs from either side.
    if (is_callers<Output>(node, states)) {
      is_on_host_[node.id] = is_on_host_[node.inputs[0].node().id];
    }
  }
  for (const Value& value : values) add_transfers(graph, value, states);
}

void Placement::add_transfers(Graph& graph, Value value, std::span<const StateWiring> states) {
  const Node& source = value.node();
  const bool is_to_host = !is_on_host_[source.id];
  std::vector<Use> uses;
  std::ranges::copy_if(source.uses[value.slot()], std::back_inserter(uses),
                       [&](Use use) { return is_on_host_[use.node->id] == is_to_host; });
  if (uses.empty()) return;
  const Facts facts{{value.dtype(), value.shape()}};
  const Node& other = is_callers<Input>(source, states)
                          ? graph.append(source.op, source.name, {}, facts)
                          : graph.append(Transfer{is_to_host}, source.name, {&value, 1}, facts);
  is_on_host_.push_back(is_to_host);
  for (const Use& use : uses) graph.redirect(use, other.output());
}

}  // namespace infer
