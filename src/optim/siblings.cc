#include <algorithm>

#include "core/early_values.h"
#include "core/half_floats.h"
#include "ops/attention.h"
#include "ops/concat.h"
#include "ops/fused.h"
#include "ops/integer_product.h"
#include "ops/views.h"
#include "optim/rules.h"

// Products of one input with several weights become one product with the weights side by side.
//
// This runs after fusion, on siblings with the same epilogue, so none is lost: a gate and its
// partner stay apart. And it takes only siblings that meet in one attention, which reads them with
// any strides and frees them together.
namespace infer {
namespace {

constexpr int64_t kSmallWeight = 4096;

const Op& core_of(const Node& node) {
  const auto* fused = node.op.as<WithEpilogue>();
  return fused ? fused->core : node.op;
}

/// The nearest products with a weight, behind views, element-wise work and joins.
Values projections_behind(const Node& attention) {
  constexpr size_t kMostVisits = 48;
  Values found;
  Values seen(attention.inputs.begin(), attention.inputs.begin() + 3);
  for (size_t next = 0; next < std::min(seen.size(), kMostVisits); ++next) {
    const Value value = seen[next];
    const Node& node = value.node();
    if (node.op.is_view() || node.op.as<Concat>() || node.op.as<Elementwise>() ||
        node.op.as<Fused>()) {
      const Inputs some = Inputs(node.inputs).first(std::min(node.inputs.size(), kMostVisits));
      seen.insert(seen.end(), some.begin(), some.end());
    } else if (is_matrix_product(core_of(node)) && node.inputs[1].constant() &&
               !value.fact().is_empty() && std::ranges::count(found, value) == 0) {
      found.push_back(value);
    }
  }
  return found;
}

bool are_siblings(const Node& a, const Node& b) {
  return a.op == b.op && a.inputs.size() == b.inputs.size() && a.inputs[0] == b.inputs[0] &&
         (!core_of(a).as<IntegerProduct>() || a.inputs[2] == b.inputs[2]);
}

/// A small weight is not worth narrowing on its own, but may fit the type of its large sibling.
Value stored_as(const Constant& constant, DType dtype, Graph& draft) {
  if (constant.weight->dtype() == dtype) return draft.add_constant(constant.as_stored());
  if (constant.weight->dtype() != DType::F32 || constant.weight->size() > kSmallWeight) return {};
  const auto narrowed = narrowed_exactly(constant.values().contiguous());
  return narrowed && narrowed->dtype() == dtype ? draft.add_constant(*narrowed) : Value();
}

/// Lays the operands of siblings side by side, in the draft of a match.
class Joiner {
 public:
  Joiner(Match& m, Dims widths) : m_(m), widths_(std::move(widths)) {}

  /// One input of each node, along the axis for their columns. Null if that would take a step.
  Value join(Inputs results, size_t input, int axis, int most_depth = 1) {
    Values parts;
    for (const Value& result : results) parts.push_back(result.node().inputs[input]);
    const Value first = parts[0];
    const auto all = [&](const auto& test) { return std::ranges::all_of(parts, test); };
    if (all([&](Value part) { return part == first; }) && first.size(axis) == 1) {
      return m_.tap(first);
    }
    if (all([](Value part) { return part.constant().has_value(); })) {
      return join_constants(parts, axis);
    }
    // The scales of an integer product are computed on each call.
    if (most_depth == 0 || !first.produced_by<Elementwise>() ||
        !all([&](Value part) { return part.node().op == first.node().op && is_row(part); })) {
      return {};
    }
    Values inputs;
    for (size_t index = 0; index < first.node().inputs.size(); ++index) {
      if (!inputs.emplace_back(join(parts, index, axis, most_depth - 1))) return {};
    }
    return wire(first.node().op, inputs);
  }

 private:
  static bool is_row(Value value) { return product(value.shape()) == value.size(-1); }

  /// The result is stored in the type and the order of the parts, and takes their place in memory.
  Value join_constants(Inputs parts, int axis) {
    Graph& draft = m_.patch().draft();
    const Constant& largest = *std::ranges::max(parts, {}, [](Value part) {
                                 return part.constant()->weight->size();
                               }).constant();
    const Shape& strides = largest.view.strides;
    const int position = axis > 0 && strides[axis] > strides[axis - 1] ? 0 : axis;
    Values stored;
    std::vector<Constant> constants;
    for (size_t index = 0; index < parts.size(); ++index) {
      const Value part = stored_as(*parts[index].constant(), largest.weight->dtype(), draft);
      Dims shape = parts[0].shape();
      shape[axis] = parts[index].size(axis);
      if (!part || parts[index].dtype() != largest.dtype || shape != part.shape()) return {};
      shape[axis] = widths_[index];
      stored.push_back(move_axis(broadcast_to(part, shape), axis, position));
      constants.push_back(stored.back().constant().value());
    }
    const Op concat = Concat{position};
    Constant whole = *fold(draft, concat, stored, concat.infer(stored))[0].constant();
    if (whole.weight->dtype() == largest.weight->dtype()) {
      hold_parts_in(whole, std::move(constants), position);
    }
    whole.dtype = largest.dtype;
    return move_axis(draft.add_constant(whole), position, axis);
  }

  Match& m_;
  Dims widths_;
};

bool merge(Match& m, Inputs siblings, const Target& target) {
  const Node& first = siblings[0].node();
  const int last = siblings[0].rank() - 1;
  const auto links = first.op.along(first.inputs, last);
  if (!links) return false;
  Dims widths;
  for (const Value& sibling : siblings) widths.push_back(sibling.size(last));
  Joiner joiner(m, widths);
  m.patch().draft().set_name(first.name);
  Values inputs{m.tap(first.inputs[0])};
  for (size_t index = 1; index < first.inputs.size(); ++index) {
    const bool is_left_zero = index == 2 && core_of(first).as<IntegerProduct>();
    inputs.push_back(is_left_zero ? m.tap(first.inputs[index])
                                  : joiner.join(siblings, index, (*links)[index].value_or(last)));
    if (!inputs.back()) return m.decline("their operands cannot be laid side by side");
  }
  if (!inputs[1].constant() || inputs[1].shape() == first.inputs[1].shape() ||
      !target.accepts(first.op, inputs)) {
    return false;
  }
  const Value whole = wire(first.op, inputs);
  Dim start = 0;
  for (const Value& sibling : siblings) {
    m.patch().shunt(sibling, slice(whole, last, start, sibling.size(last)));
    start = start + sibling.size(last);
  }
  return true;
}

bool merge_projections(Match& m, const Target& target) {
  const Values found = projections_behind(m.root());
  for (const Value& first : found) {
    Values siblings;
    std::ranges::copy_if(found, std::back_inserter(siblings),
                         [&](Value other) { return are_siblings(first.node(), other.node()); });
    // The order must not depend on the plan, or each would join the weights in its own way.
    std::ranges::stable_sort(siblings, {}, [](Value sibling) { return sibling.node().name; });
    if (siblings.size() > 1) return merge(m, siblings, target);
  }
  return false;
}

}  // namespace

Rule merge_siblings(const Target& target) {
  return {"merge-siblings", patterns::op<Attention>(),
          [&target](Match& m) { return merge_projections(m, target); }};
}

}  // namespace infer
