#include "optim/passage.h"

#include <algorithm>

#include "ops/block_matmul.h"
#include "ops/integer_product.h"
#include "ops/matmul.h"
#include "ops/views.h"
#include "optim/rules.h"
#include "optim/views.h"

namespace infer {
namespace {

SharedChange shared(AxisChange change) { return std::make_shared<AxisChange>(std::move(change)); }

Passage as_reshape(std::vector<SharedChange> changes, const Dims& from, const Dims& to) {
  if (from == to) return {std::move(changes), SharedChange()};
  return {std::move(changes), Op(Reshape{to}), 1};
}

/// Whether a kernel can read the result of the change where it lies: no axis is made of parts that
/// lay apart, and the last one stays last.
bool is_readable_in_place(const AxisChange& change) {
  if (!change.reorders()) return true;
  const auto [shape, order] = change.steps();
  std::vector<int> long_axes = order.order();
  std::erase_if(long_axes, [&](int axis) { return shape[axis] == 1; });
  const Dims& to = change.to();
  return std::ssize(long_axes) == std::ssize(to) - std::ranges::count(to, Dim(1)) &&
         long_axes.back() == std::ranges::max(long_axes);
}

/// A view absorbs any change, except that a reshape cannot reorder elements. It passes the new
/// order on to its other side instead.
std::optional<Passage> through_view(const Node& node, int port, const SharedChange& change) {
  const Value result = node.output();
  const int far = 1 - port;
  const SharedChange near = fitted(change, value_at(node, port));
  std::vector<SharedChange> changes(2);
  std::array shapes{node.inputs[0].shape(), result.shape()};
  changes[port] = change;
  shapes[port] = near->to();
  const bool is_reshape = node.op.as<Reshape>() != nullptr;
  if (is_reshape && !near->reorders()) return as_reshape(changes, shapes[0], shapes[1]);

  const auto own = change_behind(result);
  const auto across = own ? near->inverse().then(port == 0 ? *own : own->inverse()) : std::nullopt;
  if (!across) return std::nullopt;
  if (is_reshape) {
    changes[far] = shared(across->undoing_order());
    shapes[far] = changes[far]->to();
    return as_reshape(changes, shapes[0], shapes[1]);
  }
  const AxisChange whole = port == 0 ? *across : across->inverse();
  // The cost counts every transpose, but one that is never carried out must stay so.
  const auto reshapes = [](const Use& use) { return use.node->op.as<Reshape>() != nullptr; };
  if (own->reorders() && std::ranges::none_of(node.uses[0], reshapes) &&
      !is_readable_in_place(whole) && is_readable_in_place(*own)) {
    return std::nullopt;
  }
  return Passage{changes, shared(whole), cost_of(whole, result)};
}

/// A product passes on a change of its batch axes. With one matrix on its right, its rows are as
/// good as a batch axis.
std::optional<Passage> through_product(const Node& node, int port, const SharedChange& change) {
  const int rank = node.outputs[0].rank();
  const auto new_rank = static_cast<int>(change->to().size());
  const auto stays = [&](int from_end) {
    return new_rank >= 2 && change->position_of(rank - from_end) == new_rank - from_end;
  };
  if (!stays(1)) return std::nullopt;

  const bool has_blocks = node.op.as<BlockMatMul>() != nullptr;
  const Value right = node.inputs[1];
  const bool is_one_matrix = has_blocks || product(std::span(right.shape()).first(rank - 2)) == 1;
  if (!is_one_matrix && !stays(2)) return std::nullopt;
  std::vector<SharedChange> changes(node.inputs.size() + 1, change);
  // The right side is every other input, or all but the first if it is in blocks.
  for (int index = 1; is_one_matrix && index < std::ssize(node.inputs);
       index += has_blocks ? 1 : 2) {
    const Value input = node.inputs[index];
    if (index == port || (!input.constant() && std::ranges::count(node.inputs, input) > 1)) {
      return std::nullopt;
    }
    changes[index] = nullptr;
    if (has_blocks || new_rank == rank) continue;
    const Dims& shape = input.shape();
    Dims reranked(new_rank - 2, 1);
    reranked.insert(reranked.end(), shape.end() - 2, shape.end());
    const auto reshaped = AxisChange::reshape(shape, reranked);
    if (!reshaped) return std::nullopt;
    changes[index] = shared(*reshaped);
  }
  return Passage{std::move(changes), node.op};
}

}  // namespace

Values Passage::wire(Inputs inputs) const {
  if (const Op* op = std::get_if<Op>(&work)) return inputs[0].graph().wire(*op, inputs);
  const auto& view = std::get<SharedChange>(work);
  return {view ? rearrange(inputs[0], *view) : inputs[0]};
}

SharedChange fitted(const SharedChange& change, Value value) {
  if (change->from() == value.shape()) return change;
  auto own = change->fitted(value.shape());
  return own ? shared(*std::move(own)) : nullptr;
}

bool is_matrix_product(const Op& op) {
  const auto* integers = op.as<IntegerProduct>();
  return op.as<BlockMatMul>() || (integers ? integers->core : op).as<MatMul>();
}

std::optional<Passage> passage_through(const Node& node, int port, const SharedChange& change) {
  if (node.outputs.empty()) return std::nullopt;
  if (is_rearranged(node.output())) return through_view(node, port, change);
  if (is_matrix_product(node.op)) return through_product(node, port, change);
  auto op = node.op.changed(*change);
  if (!op) return std::nullopt;
  return Passage{std::vector(node.inputs.size() + node.outputs.size(), change), *std::move(op)};
}

}  // namespace infer
