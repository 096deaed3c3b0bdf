#include <algorithm>
#include <utility>

#include "ops/fused.h"
#include "ops/views.h"
#include "optim/rules.h"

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

/// `first` on its inputs, then the root's expression with that result in place of `link`.
std::optional<Expression> compose(const Expression& first, Inputs first_inputs, Value link,
                                  const Node& root, Operands& operands) {
  operands.add(first_inputs);
  operands.add(root.inputs, link);
  Expression whole{.input_count = static_cast<int>(operands.values().size())};
  const int linked = whole.append(first, operands.registers(first_inputs));
  std::vector<int> registers = operands.registers(root.inputs);
  for (size_t index = 0; index < registers.size(); ++index) {
    if (root.inputs[index] == link) registers[index] = linked;
  }
  whole.append(*Expression::of(root.op), registers);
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
    const auto whole = compose(*first, link.node().inputs, link, root, operands);
    if (!whole) continue;
    const Op fused = Fused{*whole, root.outputs[0].dtype};
    if (target.accepts(fused, operands.values())) {
      return m.replace(wire(fused, m.tap(operands.values())));
    }
  }
  return false;
}

bool fuse_epilogue(Match& m, const Target& target) {
  const Node& root = m.root();
  for (const Value& link : root.inputs) {
    const Node& producer = link.node();
    if (producer.inputs.empty() || producer.op.is_view() || Expression::of(producer.op) ||
        link.dtype() != root.outputs[0].dtype || !feeds_only(link, root)) {
      continue;
    }
    const auto* known = producer.op.as<WithEpilogue>();
    const WithEpilogue before = known ? *known : WithEpilogue{producer.op, {.input_count = 1}};
    const Inputs core_inputs = before.core_inputs(producer.inputs);
    // The link stands for the bare result of the core, which is register 0.
    Values first_inputs{link};
    first_inputs.insert(first_inputs.end(), producer.inputs.begin() + std::ssize(core_inputs),
                        producer.inputs.end());
    Operands operands;
    const auto whole = compose(before.epilogue, first_inputs, link, root, operands);
    if (!whole) continue;
    Values inputs(core_inputs.begin(), core_inputs.end());
    inputs.insert(inputs.end(), operands.values().begin() + 1, operands.values().end());
    const Op fused = WithEpilogue{before.core, *whole};
    if (!target.accepts(fused, inputs)) continue;
    m.patch().draft().set_name(producer.name);
    return m.replace(wire(fused, m.tap(inputs)));
  }
  return false;
}

/// Whether the value comes, through views that nothing else reads, from a kernel with an epilogue.
bool is_view_of_kernel(Value value, const Target& target) {
  constexpr int kMostViews = 3;
  for (int views = 0;
       views < kMostViews && (value.produced_by<Reshape>() || value.produced_by<Transpose>());
       ++views) {
    value = value.operand(0);
    if (value.use_count() != 1) return false;
    const Node& node = value.node();
    if (node.inputs.empty() || node.op.is_view()) continue;
    return node.op.as<WithEpilogue>() ||
           target.accepts(WithEpilogue{node.op, {.input_count = 1}}, node.inputs);
  }
  return false;
}

/// An operand of the root as it would be before the view, if that takes no copy.
Value undo_view(Match& m, Value operand, Value viewed) {
  const Value source = viewed.operand(0);
  if (operand == viewed) return m.tap(source);
  if (const auto* transposed = viewed.produced_by<Transpose>()) {
    return operand.constant() ? transpose(m.tap(operand), transposed->order.inverse()) : Value();
  }
  if (operand.shape() == viewed.shape()) return reshape(m.tap(operand), source.shape());
  const Dim count = product(operand.shape());
  const bool is_row = source.rank() > 0 && count == operand.size(-1) && count == source.size(-1);
  if (count != 1 && !is_row) return {};
  return with_rank(reshape(m.tap(operand), count == 1 ? Dims{} : Dims{count}), source.rank());
}

/// Moves element-wise work to before a view, toward the kernel whose epilogue it can be.
bool move_before_view(Match& m, const Target& target) {
  const Node& root = m.root();
  for (const Value& link : root.inputs) {
    if (link.dtype() != root.outputs[0].dtype || !is_view_of_kernel(link, target) ||
        !feeds_only(link, root)) {
      continue;
    }
    Values inputs;
    for (const Value& operand : root.inputs) inputs.push_back(undo_view(m, operand, link));
    if (std::ranges::count(inputs, Value()) == 0) {
      return m.replace(wire(link.node().op, {wire(root.op, inputs)}));
    }
  }
  return false;
}

}  // namespace

Rules elementwise_fusions(const Target& target) {
  const Pattern root = patterns::either({patterns::op<Elementwise>(), patterns::op<Fused>()});
  return {
      {"fuse-epilogue", root, [&target](Match& m) { return fuse_epilogue(m, target); }},
      {"fuse-chain", root, [&target](Match& m) { return fuse_chain(m, target); }},
      {"move-before-view", root, [&target](Match& m) { return move_before_view(m, target); }},
  };
}

}  // namespace infer
