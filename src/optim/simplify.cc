#include <algorithm>
#include <cstring>

#include "core/early_values.h"
#include "core/graph_ops.h"
#include "core/hash.h"
#include "ops/elementwise.h"
#include "ops/quantize.h"
#include "ops/views.h"
#include "optim/rules.h"

namespace infer {
namespace {

using namespace patterns;  // NOLINT(google-build-using-namespace)

bool fold_constants(Match& m) {
  const Node& node = m.root();
  if (!is_foldable(node.op, node.inputs, node.outputs)) return false;
  // It is folded once it is decomposed, if no product has taken its levels by then.
  if (node.op.as<Dequantize>()) return false;
  // Eight times is what unpacking a narrow type takes; beyond that, the result is left to be
  // computed when its shapes are bound, where the cache's bound applies.
  int64_t allowance = 1 << 20;
  for (const Value& input : node.inputs) {
    allowance +=
        8 * input.constant()->weight->size() * static_cast<int64_t>(size_of(input.dtype()));
  }
  for (const Fact& output : node.outputs) {
    allowance -= std::min(output.typical_bytes(), allowance + 1);
  }
  if (allowance < 0) return m.decline("the result would be far larger than its inputs");
  return m.replace(fold(m.patch().draft(), node.op, m.tap(node.inputs), node.outputs));
}

/// A node's twin reads what it reads. So it is looked for among the readers of an input that has
/// few, and only if there is no such input, among the nodes remembered by what they compute.
class MergeDuplicates {
 public:
  bool operator()(Match& m) {
    const Node& node = m.root();
    // Equal constants already share a node.
    if (node.op.as<Input>() || node.op.as<Const>() || node.op.is_impure()) return false;
    const Node* const twin = twin_of(node);
    if (!twin) return false;
    const auto [kept, dropped] =
        std::minmax({&node, twin}, [](auto a, auto b) { return a->id < b->id; });
    for (int slot = 0; slot < std::ssize(node.outputs); ++slot) {
      m.patch().shunt(dropped->output(slot), m.tap(kept->output(slot)));
    }
    return true;
  }

 private:
  const Node* twin_of(const Node& node) {
    constexpr size_t kFewReaders = 8;
    const auto is_twin = [&](const Node* other) {
      return other != &node && !other->is_removed && other->op == node.op &&
             other->inputs == node.inputs;
    };
    for (const Value& input : node.inputs) {
      if (input.use_count() > kFewReaders) continue;
      const Uses& uses = input.node().uses[input.slot()];
      const auto found = std::ranges::find_if(uses, is_twin, &Use::node);
      return found == uses.end() ? nullptr : found->node;
    }
    size_t hash = node.op.hash();
    for (const Value& input : node.inputs) hash = combine_hashes(hash, ValueHash{}(input));
    for (auto [seen, end] = seen_.equal_range(hash); seen != end; ++seen) {
      if (is_twin(seen->second)) return seen->second;
    }
    seen_.emplace(hash, &node);
    return nullptr;
  }

  std::unordered_multimap<size_t, const Node*> seen_;
};

/// Computes on the few elements that a broadcast repeats, and repeats the result instead.
bool sink_broadcast(Match& m) {
  const Node& node = m.root();
  if (std::ranges::none_of(node.inputs, is_broadcast)) return false;
  Values compact;
  for (const Value& input : node.inputs) compact.push_back(tap_compact(m, input));
  return m.replace(broadcast_to(wire(node.op, compact), node.outputs[0].shape));
}

/// Whether it is a small constant that stores one number many times.
bool is_repetitive(Value value) {
  constexpr int64_t kMostElements = 4096;
  const auto& constant = value.constant();
  if (!constant || constant->weight->size() < 2 || constant->weight->size() >= kMostElements ||
      value.fact().is_empty() || !is_plain(value.dtype())) {
    return false;
  }
  const Tensor all = constant->weight->values();
  const size_t each = size_of(all.dtype());
  const auto* const bytes = static_cast<const std::byte*>(all.data());
  return std::memcmp(bytes, bytes + each, all.byte_size() - each) == 0;
}

bool compact_operands(Match& m) {
  const Node& node = m.root();
  if (std::ranges::none_of(node.inputs, is_repetitive)) return false;
  Values inputs = m.tap(node.inputs);
  for (Value& input : inputs) {
    if (!is_repetitive(input)) continue;
    const Tensor first = input.constant()->values().view({}, {}).clone();
    input = with_rank(m.patch().draft().add_constant(first), input.rank());
  }
  return m.replace(broadcast_to(wire(node.op, inputs), node.outputs[0].shape));
}

/// A rule for results that are `x` but for their shape, which a constant may have enlarged.
Rule rewrite_of(std::string_view name, const Pattern& pattern, const Pattern& x,
                Value (*result)(Value)) {
  return {name, pattern, [=](Match& m) {
            return m.replace(broadcast_to(result(m[x]), m.root().outputs[0].shape));
          }};
}

}  // namespace

bool is_broadcast(Value value) {
  if (const auto& constant = value.constant()) {
    const auto& [shape, strides, offset] = constant->view;
    for (int axis = 0; axis < value.rank(); ++axis) {
      if (shape[axis] > 1 && strides[axis] == 0) return true;
    }
  }
  return value.produced_by<Broadcast>() != nullptr;
}

Value tap_compact(Match& m, Value value) {
  while (value.produced_by<Broadcast>()) value = value.operand(0);
  Value compact = m.tap(value);
  if (const auto& constant = value.constant()) {
    for (int axis = 0; axis < value.rank(); ++axis) {
      if (constant->view.shape[axis] > 1 && constant->view.strides[axis] == 0) {
        compact = slice(compact, axis, 0, 1);
      }
    }
  }
  return compact;
}

Rule compact_constants() { return {"compact-constants", op<Elementwise>(), compact_operands}; }

Rules simplifications() {
  const Pattern x;
  const Rules sharing{{"sink-broadcast", op<Elementwise>(), sink_broadcast},
                      {"fold-constants", x, fold_constants},
                      {"merge-duplicates", x, MergeDuplicates()}};
  const Rules algebra{
      rewrite_of("drop-no-op", either({x + 0, x - 0, x * 1, x / 1, call(Fn::Pow, {x, 1})}), x,
                 [](Value v) { return v; }),
      rewrite_of("expand-square", call(Fn::Pow, {x, 2}), x, [](Value v) { return v * v; }),
      rewrite_of("expand-cube", call(Fn::Pow, {x, 3}), x, [](Value v) { return v * v * v; }),
  };
  return cast_simplifications() + sharing + view_simplifications() + algebra;
}

}  // namespace infer
