#include <algorithm>

#include "core/early_values.h"
#include "core/graph_ops.h"
#include "core/half_floats.h"
#include "core/hash.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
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

/// Remembers the nodes that it has seen, by what they compute.
class MergeDuplicates {
 public:
  bool operator()(Match& m) {
    const Node& node = m.root();
    if (node.op.as<Input>() || node.op.is_impure()) return false;
    const size_t hash = hash_of(node);
    for (auto [seen, end] = seen_.equal_range(hash); seen != end; ++seen) {
      const Node& twin = *seen->second;
      if (&twin == &node) return false;
      if (!twin.is_removed && twin.op == node.op && twin.inputs == node.inputs &&
          twin.outputs[0].constant == node.outputs[0].constant) {
        Values outputs;
        for (int slot = 0; slot < std::ssize(twin.outputs); ++slot) {
          outputs.push_back(twin.output(slot));
        }
        return m.replace(m.tap(outputs));
      }
    }
    seen_.emplace(hash, &node);
    return false;
  }

 private:
  static size_t hash_of(const Node& node) {
    size_t hash = node.op.hash();
    for (const Value& input : node.inputs) hash = combine_hashes(hash, ValueHash{}(input));
    if (const auto& constant = node.outputs[0].constant) {
      hash =
          combine_hashes(hash + constant->view.offset, std::hash<void*>{}(constant->weight.get()));
    }
    return hash;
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

/// A constant of 16-bit floats can be seen as float32, or the other way round, with no copy.
bool keep_stored_type(Match& m) {
  auto constant = m.root().inputs[0].constant();
  const DType to = m.root().outputs[0].dtype;
  if (!constant || !is_half_float(constant->weight->dtype())) return false;
  if (to != DType::F32 && to != constant->weight->dtype()) return false;
  constant->dtype = to;
  return m.replace(m.patch().draft().add_constant(*constant));
}

/// Widens the rows that are looked up, and not the whole table.
bool gather_as_stored(Match& m) {
  const Node& node = m.root();
  const auto& table = node.inputs[0].constant();
  if (!table || table->dtype == table->weight->dtype()) return false;
  const Value stored = m.patch().draft().add_constant(table->as_stored());
  return m.replace(cast(wire(node.op, {stored, m.tap(node.inputs[1])}), table->dtype));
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

Rules simplifications() {
  const Pattern x;
  const Pattern inner = op<Transpose>({x});
  const auto merge_reshapes = [=](Match& m) {
    return m.replace(reshape(m[x], m.root().outputs[0].shape));
  };
  const auto merge_transposes = [=](Match& m) {
    const Permutation& first = m.found(inner).produced_by<Transpose>()->order;
    return m.replace(transpose(m[x], first.then(m.root().op.as<Transpose>()->order)));
  };
  return {
      {"sink-broadcast", op<Elementwise>(), sink_broadcast},
      {"keep-stored-type", call(Fn::Cast, {x}), keep_stored_type},
      {"gather-as-stored", op<Gather>(), gather_as_stored},
      {"fold-constants", x, fold_constants},
      {"merge-duplicates", x, MergeDuplicates()},
      {"merge-reshapes", op<Reshape>({op<Reshape>({x})}), merge_reshapes},
      {"merge-transposes", op<Transpose>({inner}), merge_transposes},
      rewrite_of("drop-no-op", either({x + 0, x - 0, x * 1, x / 1, call(Fn::Pow, {x, 1})}), x,
                 [](Value v) { return v; }),
      rewrite_of("expand-square", call(Fn::Pow, {x, 2}), x, [](Value v) { return v * v; }),
      rewrite_of("expand-cube", call(Fn::Pow, {x, 3}), x, [](Value v) { return v * v * v; }),
  };
}

}  // namespace infer
