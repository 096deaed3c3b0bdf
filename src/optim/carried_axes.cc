#include <algorithm>

#include "core/order.h"
#include "core/symbols.h"
#include "ops/containers.h"
#include "ops/loop.h"
#include "ops/views.h"
#include "optim/rules.h"
#include "optim/views.h"

// A body is planned only when it runs, so no change of axes can spread through it. Instead it is
// built here on trial, as it is and with both ends of its carried values changed.
namespace infer {
namespace {

using Optimizer = std::function<void(Graph&)>;

/// A transpose that a body is left with.
struct Residue {
  Shape from;
  Permutation order;
  int64_t cost;
};

using Residues = std::vector<Residue>;

/// For a first turn with these inputs. Nothing, if the body cannot be built without their data.
std::optional<Residues> try_body(const Source& body, Inputs first, const Optimizer& optimize) {
  Symbols symbols;
  Graph graph(symbols, first[0].graph().weights());
  std::vector<Tensor> stand_ins;
  Values inputs;
  try {
    for (const Value& value : first) {
      Fact fact{value.dtype()};
      for (const Dim size : value.shape()) fact.shape.push_back(symbols.add("size", size.hint()));
      stand_ins.push_back(Tensor::share(nullptr, fact.dtype, hints(fact.shape)));
      inputs.push_back(graph.add_input(static_cast<int>(inputs.size()), std::move(fact)));
    }
    graph.occasion = {stand_ins, {}};
    NamedValues names;
    for (const Value& output : body.build_named(graph, inputs, names)) graph.add_output(output);
    optimize(graph);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Cancelled) throw;
    return std::nullopt;
  }
  Residues residues;
  for (const Node* node : evaluation_order(graph.roots())) {
    const auto* op = node->op.as<Transpose>();
    if (op && cost_of(node->output()) > 1) {
      residues.push_back({hints(node->inputs[0].shape()), op->order, cost_of(node->output())});
    }
  }
  return residues;
}

int64_t total_cost(const Residues& residues) {
  int64_t total = 0;
  for (const Residue& residue : residues) total += residue.cost;
  return total;
}

/// The order that the body puts a value of this shape into, or takes one out of.
std::optional<Permutation> wanted_order(const Shape& shape, const Residues& residues) {
  for (const auto& [from, order, cost] : residues) {
    if (from == shape) return order;
    if (order(from) == shape) return order.inverse();
  }
  return std::nullopt;
}

/// Has the loop's results read as they lie, with transposes after that which can then cancel.
void shunt_results(Patch& patch, const Node& old, Value results, const CarriedOrders& orders) {
  patch.shunt(old.output(), results);
  for (const auto& [reader, port] : old.uses[0]) {
    const auto* item = reader->op.as<Unpack>();
    const auto order =
        item ? held_order(orders, item->index, reader->outputs[0].rank()) : std::nullopt;
    if (!order) continue;
    const Unpack held{item->index, item->dtype, (*order)(item->shape), order};
    patch.shunt(reader->output(), transpose(wire(held, {results}), order->inverse()));
  }
}

bool change_loop(Match& m, const Optimizer& optimize) {
  const Node& node = m.root();
  const Loop& loop = *node.op.as<Loop>();
  const Inputs carried = Inputs(node.inputs).subspan(1, loop.carried_count());
  if (!loop.orders.empty() || std::ranges::none_of(carried, [](Value x) { return x.rank() > 1; })) {
    return false;
  }
  const auto before = try_body(*loop.body, node.inputs, optimize);
  if (!before) return false;
  CarriedOrders orders;
  for (const Value& x : carried) orders.push_back(wanted_order(hints(x.shape()), *before));
  if (std::ranges::count(orders, std::optional<Permutation>()) == std::ssize(orders)) return false;

  const Loop changed = loop.reordered(orders);
  Values inputs = m.tap(node.inputs);
  for (size_t index = 0; index < orders.size(); ++index) {
    if (orders[index]) inputs[1 + index] = transpose(inputs[1 + index], *orders[index]);
  }
  const auto after = try_body(*changed.body, inputs, optimize);
  if (!after || total_cost(*after) >= total_cost(*before)) {
    return m.decline("its body would transpose no fewer bytes");
  }
  shunt_results(m.patch(), node, wire(changed, inputs), orders);
  return true;
}

}  // namespace

Rule change_carried_axes(Optimizer optimize) {
  return {"change-carried-axes", patterns::op<Loop>(),
          [optimize = std::move(optimize)](Match& m) { return change_loop(m, optimize); }};
}

}  // namespace infer
