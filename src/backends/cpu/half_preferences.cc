#include <unordered_map>

#include "backends/cpu/preferences.h"
#include "core/graph_ops.h"
#include "core/half_floats.h"
#include "core/order.h"
#include "ops/concat.h"
#include "ops/elementwise.h"

namespace infer::cpu {
namespace {

bool is_half(Value value) { return is_half_float(value.dtype()); }

/// Whether the node does arithmetic on 16-bit floats. A cast only reads them.
bool computes_on_halves(const Node& node) {
  if (std::ranges::none_of(node.inputs, is_half) || node.op.as<Output>()) return false;
  if (const auto* op = node.op.as<Elementwise>()) return op->fn != Fn::Cast;
  return node.op.flops(node.inputs, node.outputs) != 0;
}

/// Redraws all the 16-bit arithmetic of a graph in float32, as one patch. A result is narrowed only
/// for those who need its type, such as outputs. A cast that the model states still rounds.
class Widening {
 public:
  explicit Widening(Patch& patch) : patch_(patch) {}

  void visit(const Node& node) {
    const bool follows = std::ranges::any_of(node.inputs, [&](Value x) { return is_redrawn(x); });
    const bool is_cast = node.op.as<Elementwise>() != nullptr;
    if (!computes_on_halves(node) && !(follows && (is_cast || node.op.moves(0)))) return;
    // A decoder's cache stays narrow, so that it can be appended to.
    if (node.op.as<Concat>() && node.inputs[0].produced_by<Input>()) return;
    patch_.draft().set_name(node.name);
    Values inputs;
    for (const Value& input : node.inputs) inputs.push_back(wide(input));
    const Values outputs = patch_.draft().wire(node.op, inputs);
    for (int slot = 0; slot < std::ssize(outputs); ++slot) {
      const Value old = node.output(slot);
      const bool is_no_op = function_behind(old) == Fn::Cast && old.dtype() == DType::F32;
      const Value result = is_no_op ? inputs[0] : outputs[slot];
      redrawn_[old] = result;
      patch_.shunt(old, cast(result, old.dtype()));
    }
  }

 private:
  bool is_redrawn(Value value) const { return is_half(value) && redrawn_.contains(value); }

  Value wide(Value value) {
    const auto known = redrawn_.find(value);
    const Value current = known == redrawn_.end() ? patch_.tap(value) : known->second;
    if (!is_half(current)) return current;
    // A constant is only seen as wide: its weight stays as it is stored.
    if (auto constant = current.constant()) {
      constant->dtype = DType::F32;
      return patch_.draft().add_constant(*constant);
    }
    return cast(current, DType::F32);
  }

  Patch& patch_;
  std::unordered_map<Value, Value, ValueHash> redrawn_;
};

bool widen_halves(Match& m) {
  if (!computes_on_halves(m.root())) return false;
  Widening widening(m.patch());
  for (const Node* node : evaluation_order(m.root().graph->roots())) widening.visit(*node);
  return true;
}

}  // namespace

Rules half_preferences() { return {{"compute-in-float32", Pattern(), widen_halves}}; }

}  // namespace infer::cpu
