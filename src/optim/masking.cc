#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/non_zero.h"
#include "ops/scatter.h"
#include "ops/views.h"
#include "optim/rules.h"
#include "optim/views.h"

// `y[mask] = f(x[mask])` is exported as NonZero, Gather and Scatter. It is `where(mask, f(x), y)`.
namespace infer {
namespace {

/// The value before any views that leave its elements in order.
Value before_reshaping(Value value) {
  while (value.produced_by<Reshape>() ||
         (value.produced_by<Transpose>() && !change_behind(value)->reorders())) {
    value = value.operand(0);
  }
  return value;
}

/// If the indices are the row-major positions at which a mask is true, the mask.
Value mask_behind(Value indices) {
  indices = before_reshaping(indices);
  if (indices.produced_by<NonZero>()) return indices.size(0) == 1 ? indices.operand(0) : Value();
  const auto* flat = indices.produced_by<FlatIndex>();
  if (!flat) return {};
  Value list = before_reshaping(indices.operand(0));
  const bool is_transposed = list.produced_by<Transpose>() && list.rank() == 2;
  if (is_transposed) list = list.operand(0);
  if (!list.produced_by<NonZero>() || !(is_transposed || list.size(0) == 1 || list.size(1) == 1)) {
    return {};
  }
  return ask_equal(flat->shape, list.operand(0).shape()) ? list.operand(0) : Value();
}

/// Redoes, on all the rows of a matrix, work that was done on those that a mask picks.
class Unmasking {
 public:
  Unmasking(Match& m, Value mask) : m_(m), mask_(mask) {}

  /// Null if the value is anything but element-wise work on such rows, and on single numbers.
  Value all_rows(Value value) {
    if (--most_nodes_ < 0) return {};
    if (product(value.shape()) == 1 && !value.node().varies) return reshape(m_.tap(value), {1, 1});
    value = before_reshaping(value);
    const Dims& whole = m_.root().outputs[0].shape;
    if (const auto* lookup = value.produced_by<Gather>()) {
      const Value table = value.operand(0);
      const bool fits = lookup->axis == 0 && mask_behind(value.operand(1)) == mask_ &&
                        ask_equal(flatten(m_.tap(table), 1).shape(), whole);
      return fits ? reshape(m_.tap(table), whole) : Value();
    }
    if (is_broadcast(value)) {
      const Value compact = tap_compact(m_, value);
      return product(compact.shape()) == 1 ? reshape(compact, {1, 1}) : Value();
    }
    if (!value.produced_by<Elementwise>() || may_fail(value.node())) return {};
    Values inputs;
    for (const Value& input : value.node().inputs) {
      const bool is_aligned = input.shape() == value.shape() || product(input.shape()) == 1;
      if (!inputs.emplace_back(is_aligned ? all_rows(input) : Value())) return {};
    }
    return wire(value.node().op, inputs);
  }

 private:
  Match& m_;
  Value mask_;
  int most_nodes_ = 64;
};

bool scatter_as_where(Match& m) {
  const Node& node = m.root();
  const Value base = node.inputs[0];
  Value rows = node.inputs[1];
  if (node.op.as<Scatter>()->axis != 0 || node.op.as<Scatter>()->reduction || base.rank() != 2 ||
      rows.size(1) != base.size(1)) {
    return false;
  }
  if (rows.produced_by<Broadcast>() && rows.operand(0).size(0) == rows.size(0)) {
    rows = rows.operand(0);
  }
  const Value mask = rows.size(1) == 1 ? mask_behind(rows) : Value();
  if (!mask || !ask_equal(product(mask.shape()), base.size(0))) return false;
  const Value updates = Unmasking(m, mask).all_rows(node.inputs[2]);
  if (!updates) return m.decline("the work on what the mask picks is not element-wise");
  return m.replace(where(reshape(m.tap(mask), {base.size(0), 1}), updates, m.tap(base)));
}

bool drop_empty_scatter(Match& m) {
  return m.root().inputs[1].fact().is_empty() && m.replace(m.tap(m.root().inputs[0]));
}

}  // namespace

Rules masking_fusions() {
  return {{"drop-no-op", patterns::op<Scatter>(), drop_empty_scatter},
          {"scatter-as-where", patterns::op<Scatter>(), scatter_as_where}};
}

}  // namespace infer
