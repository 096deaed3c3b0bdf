#include <algorithm>
#include <unordered_map>

#include "ops/concat.h"
#include "ops/cumulate.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/layer_norm.h"
#include "ops/non_zero.h"
#include "ops/pad.h"
#include "ops/scatter.h"
#include "ops/softmax.h"
#include "ops/views.h"
#include "optim/progression.h"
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

template <class... T>
bool is_any_of(const Op& op) {
  return (op.as<T>() || ...);
}

/// Redoes, on all rows, work that was done on those that a mask picks.
class Unmasking {
 public:
  Unmasking(Match& m, Value mask) : m_(m), mask_(mask), rows_(product(mask.shape())) {}

  /// The value has the picked rows along `axis`. Null unless each comes from its own row alone, by
  /// light work that no other row could make fail.
  Value all_rows(Value value, int axis) {
    const auto known = redone_.find(value);
    if (known != redone_.end()) return known->second.axis == axis ? known->second.value : Value();
    if (--most_nodes_ < 0) return {};
    const Value result = redo(value, axis);
    redone_[value] = {result, axis};
    return result;
  }

  /// Whether it took more than element-wise work, which costs less than picking the rows does.
  bool is_row_wise() const { return is_row_wise_; }

  /// Whether something else reads the work on the picked rows, which would then be done twice.
  bool is_shared() const {
    const auto is_inside = [&](const Use& use) {
      return use.node == &m_.root() ||
             (!use.node->outputs.empty() && redone_.contains(use.node->output()));
    };
    return std::ranges::any_of(redone_, [&](const auto& entry) {
      const Node& node = entry.first.node();
      return node.varies && !std::ranges::all_of(node.uses[0], is_inside);
    });
  }

 private:
  struct Redone {
    Value value;
    int axis;
  };

  Value redo(Value value, int axis) {
    const Node& node = value.node();
    Dims shape = value.shape();
    shape[axis] = rows_;
    if (value.constant()) {
      const Value compact = tap_compact(m_, value);
      return compact.size(axis) == 1 ? broadcast_to(compact, shape) : Value();
    }
    if (picks_rows(node, axis)) return reshape(m_.tap(node.inputs[0]), shape);

    const bool looks_up = is_any_of<Gather, GatherElements>(node.op);
    if (looks_up ||
        is_any_of<Concat, Cumulate, LayerNorm, LogSoftmax, Pad, Reduce, Softmax>(node.op)) {
      is_row_wise_ = true;
    } else if (!node.op.is_view() && (!node.op.as<Elementwise>() || may_fail(node))) {
      return {};
    }
    const auto links = node.op.along(node.inputs, axis);
    if (!links) return {};
    Values inputs;
    for (size_t index = 0; index < links->size(); ++index) {
      const Value input = node.inputs[index];
      const std::optional<int> link = (*links)[index];
      if (!inputs.emplace_back(link ? all_rows(input, *link) : m_.tap(input))) return {};
    }
    if (const auto link = links->back(); looks_up && link) {
      // A row that is not picked may hold any index at all.
      const Value picked = along_axis(reshape(m_.tap(mask_), {rows_}), *link, inputs[1].rank());
      inputs[1] = where(picked, inputs[1], scalar_like(inputs[1], 0));
    }
    m_.patch().draft().set_name(node.name);
    return rewire(node.op, inputs, shape);
  }

  bool picks_rows(const Node& node, int axis) const {
    const auto* lookup = node.op.as<Gather>();
    if (!lookup || lookup->axis != 0) return false;
    const Value indices = node.inputs[1];
    return mask_behind(indices) == mask_ && axis < indices.rank() &&
           indices.size(axis) == product(indices.shape()) &&
           ask_equal(node.inputs[0].size(0), rows_);
  }

  Match& m_;
  Value mask_;
  Dim rows_;
  std::unordered_map<Value, Redone, ValueHash> redone_;
  int most_nodes_ = 256;
  bool is_row_wise_ = false;
};

/// Whether the scatter replaces whole rows of a matrix.
bool replaces_rows(const Node& node) {
  const auto& [axis, reduction] = *node.op.as<Scatter>();
  return axis == 0 && !reduction && node.inputs[0].rank() == 2 &&
         node.inputs[1].size(1) == node.inputs[0].size(1) && node.inputs[1].size(0) != 1;
}

bool scatter_as_where(Match& m) {
  const Node& node = m.root();
  const Value base = node.inputs[0];
  Value rows = node.inputs[1];
  if (!replaces_rows(node)) return false;
  if (rows.produced_by<Broadcast>() && rows.operand(0).size(0) == rows.size(0)) {
    rows = rows.operand(0);
  }
  const Value mask = rows.size(1) == 1 ? mask_behind(rows) : Value();
  if (!mask || !ask_equal(product(mask.shape()), base.size(0))) return false;
  Unmasking unmasking(m, mask);
  const Value updates = unmasking.all_rows(node.inputs[2], 0);
  if (!updates) return m.decline("the work on what the mask picks is not light, or not row by row");
  if (unmasking.is_row_wise()) {
    if (unmasking.is_shared()) {
      return m.decline("the work on what the mask picks is read elsewhere");
    }
    if (ask_less(4 * rows.size(0), 3 * base.size(0))) return m.decline("the mask picks few rows");
  }
  m.patch().draft().set_name(node.name);
  return m.replace(where(reshape(m.tap(mask), {base.size(0), 1}), updates, m.tap(base)));
}

/// `x[..., k] = y` replaces one row in each run of rows.
bool scatter_as_concat(Match& m) {
  const Node& node = m.root();
  const auto rows = replaces_rows(node) ? as_progression(node.inputs[1]) : std::nullopt;
  if (!rows) return false;
  const Dim runs = rows->shape[0];
  const Dim width = rows->shape[1];
  const Dim length = rows->strides[0];
  const Dim place = rows->offset;
  const Dim total = node.inputs[0].size(0);
  if ((width != 1 && rows->strides[1] != 0) || ask_less(place, 0) || !ask_less(place, length) ||
      ask_less(total, length) || !ask_equal(runs * length, total)) {
    return false;
  }
  const Value old = reshape(m.tap(node.inputs[0]), {runs, length * width});
  const Dim end = (place + 1) * width;
  const Value joined = concat({slice(old, 1, 0, place * width), m.tap(node.inputs[2]),
                               slice(old, 1, end, old.size(1) - end)},
                              1);
  return m.replace(reshape(joined, node.outputs[0].shape));
}

bool drop_empty_scatter(Match& m) {
  return m.root().inputs[1].fact().is_empty() && m.replace(m.tap(m.root().inputs[0]));
}

}  // namespace

Rules masking_fusions() {
  return {{"drop-no-op", patterns::op<Scatter>(), drop_empty_scatter},
          {"scatter-as-concat", patterns::op<Scatter>(), scatter_as_concat},
          {"scatter-as-where", patterns::op<Scatter>(), scatter_as_where}};
}

}  // namespace infer
