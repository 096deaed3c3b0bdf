#include <algorithm>
#include <ranges>
#include <utility>

#include "ops/fused.h"
#include "ops/views.h"
#include "optim/rules.h"
#include "optim/views.h"

namespace infer {
namespace {

/// The values that feed an expression, each once.
class Operands {
 public:
  void add(Inputs values, Value except = {}) {
    for (const Value& value : values) {
      if (value != except && std::ranges::count(values_, value) == 0) values_.push_back(value);
    }
  }
  std::vector<int> registers(Inputs values) const {
    std::vector<int> numbers;
    for (const Value& value : values) {
      numbers.push_back(static_cast<int>(std::ranges::find(values_, value) - values_.begin()));
    }
    return numbers;
  }
  const Values& values() const { return values_; }

 private:
  Values values_;
};

/// `first` on its inputs, then the expression of `op` with that result in place of `link`.
std::optional<Expression> compose(const Expression& first, Inputs first_inputs, Value link,
                                  const Op& op, Inputs inputs, Operands& operands) {
  operands.add(first_inputs);
  operands.add(inputs, link);
  Expression whole{.input_count = static_cast<int>(operands.values().size())};
  const int linked = whole.append(first, operands.registers(first_inputs));
  std::vector<int> registers = operands.registers(inputs);
  for (size_t index = 0; index < registers.size(); ++index) {
    if (inputs[index] == link) registers[index] = linked;
  }
  whole.append(*Expression::of(op), registers);
  if (whole.input_count > Expression::kMostInputs ||
      whole.code.size() > Expression::kMostInstructions) {
    return std::nullopt;
  }
  return whole;
}

/// Whether the value need never be stored: only `root` reads it, and reads each element once.
/// What could be computed once for many calls is better stored.
bool feeds_only(Value value, const Node& root) {
  return value.node().outputs.size() == 1 && value.node().varies == root.varies &&
         std::cmp_equal(value.use_count(), std::ranges::count(root.inputs, value)) &&
         ask_equal(value.shape(), root.outputs[0].shape);
}

bool fuse_chain(Match& m, const Target& target) {
  const Node& root = m.root();
  for (const Value& link : root.inputs) {
    const auto first = Expression::of(link.node().op);
    if (!first || !feeds_only(link, root)) continue;
    Operands operands;
    const auto whole = compose(*first, link.node().inputs, link, root.op, root.inputs, operands);
    if (!whole) continue;
    const Op fused = Fused{*whole, root.outputs[0].dtype};
    if (target.accepts(fused, operands.values())) {
      return m.replace(wire(fused, m.tap(operands.values())));
    }
  }
  return false;
}

/// An operand of element-wise work on a view as it would be before the view, if that takes no copy.
Value undo_view(Value operand, Value viewed) {
  const Value source = viewed.operand(0);
  if (const auto* transposed = viewed.produced_by<Transpose>()) {
    return operand.constant() ? transpose(operand, transposed->order.inverse()) : Value();
  }
  if (operand.shape() == viewed.shape()) return reshape(operand, source.shape());
  const Dim count = product(operand.shape());
  const bool is_row = source.rank() > 0 && count == operand.size(-1) && count == source.size(-1);
  if (count != 1 && !is_row) return {};
  return with_rank(reshape(operand, count == 1 ? Dims{} : Dims{count}), source.rank());
}

/// The kernel that computes `link`, with the root as the end of its epilogue; or null. The inputs
/// are the root's, in the draft.
Value with_epilogue(Match& m, Value link, Inputs inputs, const Target& target) {
  const Node& producer = link.node();
  const auto* known = producer.op.as<WithEpilogue>();
  const WithEpilogue before = known ? *known : WithEpilogue{producer.op, {.input_count = 1}};
  Values all = m.tap(producer.inputs);
  const auto own = std::ssize(before.core_inputs(all));
  // The link stands for the bare result of the core, which is register 0.
  Values first_inputs{m.tap(link)};
  first_inputs.insert(first_inputs.end(), all.begin() + own, all.end());
  Operands operands;
  const auto whole =
      compose(before.epilogue, first_inputs, m.tap(link), m.root().op, inputs, operands);
  if (!whole) return {};
  all.resize(own);
  all.insert(all.end(), operands.values().begin() + 1, operands.values().end());
  const Op fused = WithEpilogue{before.core, *whole};
  if (fused.infer(all)[0].dtype != m.root().outputs[0].dtype || !target.accepts(fused, all)) {
    return {};
  }
  m.patch().draft().set_name(producer.name);
  return wire(fused, all);
}

/// The value, and the views that nothing else reads between it and a kernel with an epilogue, and
/// the result of that kernel. Empty if there is no such kernel.
Values path_to_kernel(Value value, const Target& target) {
  constexpr size_t kMostViews = 3;
  Values path{value};
  while (path.size() <= kMostViews && is_rearranged(value) && value.operand(0).use_count() == 1) {
    value = path.emplace_back(value.operand(0));
  }
  return value.node().outputs.size() == 1 && takes_epilogue(value.node(), target) ? path : Values();
}

/// The work moves to before any views on its way.
bool fuse_epilogue(Match& m, const Target& target) {
  const Node& root = m.root();
  for (const Value& link : root.inputs) {
    if (!feeds_only(link, root)) continue;
    const Values path = path_to_kernel(link, target);
    if (path.empty()) continue;
    const Inputs views = Inputs(path).first(path.size() - 1);
    Values inputs;
    for (const Value& operand : root.inputs) {
      Value moved = m.tap(operand == link ? path.back() : operand);
      for (const Value& view : views) {
        if (moved && operand != link) moved = undo_view(moved, view);
      }
      if (moved) inputs.push_back(moved);
    }
    if (inputs.size() < root.inputs.size()) continue;
    Value result = with_epilogue(m, path.back(), inputs, target);
    if (!result) continue;
    for (const Value& view : std::views::reverse(views)) result = wire(view.node().op, {result});
    return m.replace(result);
  }
  return false;
}

}  // namespace

bool takes_epilogue(const Node& node, const Target& target) {
  return node.op.as<WithEpilogue>() ||
         (!node.inputs.empty() && !node.op.is_view() && !node.op.as<Elementwise>() &&
          !node.op.as<Fused>() &&
          target.accepts(WithEpilogue{node.op, {.input_count = 1}}, node.inputs));
}

Rules elementwise_fusions(const Target& target) {
  const Pattern root = patterns::either({patterns::op<Elementwise>(), patterns::op<Fused>()});
  return {
      {"fuse-epilogue", root, [&target](Match& m) { return fuse_epilogue(m, target); }},
      {"fuse-chain", root, [&target](Match& m) { return fuse_chain(m, target); }},
  };
}

}  // namespace infer
