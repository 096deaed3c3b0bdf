#include "optim/views.h"

#include <algorithm>

#include "ops/views.h"
#include "optim/rules.h"

namespace infer {
namespace {

using namespace patterns;  // NOLINT(google-build-using-namespace)

int view_count(const AxisChange& change) {
  if (!change.reorders()) return change.from() == change.to() ? 0 : 1;
  int whole = 0;
  while (change.position_of(whole)) ++whole;
  if (whole == std::ssize(change.from()) && whole == std::ssize(change.to())) return 1;
  const auto [shape, order] = change.steps();
  return 1 + (shape == change.from() ? 0 : 1) + (order(shape) == change.to() ? 0 : 1);
}

int64_t bytes_on_each_call(Value value) {
  constexpr int64_t kMostBytes = int64_t{1} << 36;  // Keeps sums of costs from wrapping.
  return value.node().varies ? std::min(value.fact().typical_bytes(), kMostBytes) : 0;
}

bool reorders(Value value) {
  return value.produced_by<Transpose>() && change_behind(value)->reorders();
}

/// Rewrites a run of reshapes and transposes as one change, if that costs less, or as much but is
/// a shorter way from its source.
bool merge_views(Match& m) {
  constexpr int kLongestRun = 6;
  const Value result = m.root().output();
  // A reshape and a transpose that reorders are as short as that can be written.
  const Value previous = result.operand(0);
  if (result.node().op.type() != previous.node().op.type() && !is_rearranged(previous.operand(0)) &&
      (reorders(result) || reorders(previous))) {
    return false;
  }
  auto whole = change_behind(result);
  int64_t freed = cost_of(result);
  bool is_freed = true;
  Value source = previous;
  for (int length = 2; length <= kLongestRun && whole && is_rearranged(source); ++length) {
    is_freed = is_freed && source.use_count() == 1;
    if (is_freed) freed += cost_of(source);
    const auto before = change_behind(source);
    whole = before ? before->then(*whole) : std::nullopt;
    source = source.operand(0);
    if (whole &&
        std::pair(cost_of(*whole, result), view_count(*whole)) < std::pair(freed, length)) {
      return m.replace(rearrange(m.tap(source), *whole));
    }
  }
  return false;
}

/// A slice may be the whole of an axis only because two symbols are equal, as when each layer of a
/// decoder cuts the mask to the length of its own cache. They are then likely to stay equal.
bool drop_idle_view(Match& m) {
  const Node& node = m.root();
  const Value x = node.inputs[0];
  if (const auto* part = node.op.as<Slice>()) {
    const Dim length = x.size(part->axis);
    if (part->step != 1 || part->count.hint() != length.hint()) return false;
    if (part->count.formula() && length.formula() && !node.graph->first_guess) {
      ask_equal(part->count, length);
    }
  }
  return x.shape() == node.outputs[0].shape && m.replace(m.tap(x));
}

}  // namespace

bool is_rearranged(Value value) {
  return value.produced_by<Reshape>() || value.produced_by<Transpose>();
}

std::optional<AxisChange> change_behind(Value value) {
  const Dims& source = value.operand(0).shape();
  const auto* transposed = value.produced_by<Transpose>();
  return transposed ? AxisChange(source, transposed->order)
                    : AxisChange::reshape(source, value.shape());
}

Value rearrange(Value x, const AxisChange& change) {
  if (change.reorders()) {
    auto [shape, order] = change.steps();
    x = transpose(reshape(x, std::move(shape)), order);
  }
  return reshape(x, change.to());
}

Value rewire(const Op& op, Inputs inputs, const Dims& shape) {
  if (op.as<Reshape>()) return reshape(inputs[0], shape);
  return op.as<Broadcast>() ? broadcast_to(inputs[0], shape) : wire(op, inputs);
}

int64_t cost_of(const AxisChange& change, Value like) {
  return view_count(change) + (change.reorders() ? bytes_on_each_call(like) : 0);
}

int64_t cost_of(Value value) {
  if (!is_rearranged(value)) return 0;
  return 1 + (reorders(value) ? bytes_on_each_call(value) : 0);
}

Rules view_simplifications() {
  const Pattern x;
  const Pattern view = either({op<Reshape>(), op<Transpose>()});
  return {
      {"drop-no-op", either({op<Reshape>(), op<Slice>(), op<Broadcast>()}), drop_idle_view},
      {"merge-reshapes", op<Reshape>({op<Reshape>({x})}),
       [=](Match& m) { return m.replace(reshape(m[x], m.root().outputs[0].shape)); }},
      {"merge-views", either({op<Reshape>({view}), op<Transpose>({view})}), merge_views},
  };
}

}  // namespace infer
