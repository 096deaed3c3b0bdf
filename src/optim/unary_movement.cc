#include <algorithm>
#include <unordered_map>

#include "ops/elementwise.h"
#include "ops/views.h"
#include "optim/rules.h"

namespace infer {
namespace {

bool is_single(Value value) { return product(value.shape()) == 1; }

/// The one operand that is more than a single number, if there is just one.
Value main_operand(const Node& node) {
  const auto found = std::ranges::find_if_not(node.inputs, is_single);
  if (found == node.inputs.end()) return {};
  return std::all_of(found + 1, node.inputs.end(), is_single) ? *found : Value();
}

/// `f(copy(x))` is `copy(f(x))`, where a copy only picks, pads or joins. That is better if there
/// are fewer elements before the copy, or if each of its sources can do `f` in its epilogue.
bool move_before_copy(Match& m, const Target& target) {
  const Node& root = m.root();
  const Value copied = main_operand(root);
  if (!copied || copied.use_count() != 1 || may_fail(root)) return false;
  const Node& copy = copied.node();
  const DType dtype = root.outputs[0].dtype;
  if (copy.op.is_view() || !copy.op.moves(0) || size_of(dtype) > size_of(copied.dtype())) {
    return false;
  }

  std::unordered_map<Value, Value, ValueHash> results;
  int64_t spared = product(copied.shape()).hint();
  bool all_fuse = dtype == copied.dtype();
  for (int index = 0; index < std::ssize(copy.inputs); ++index) {
    const Value source = copy.inputs[index];
    if (!copy.op.moves(index) || !results.try_emplace(source).second) continue;
    spared -= std::min(spared, product(source.shape()).hint());
    all_fuse = all_fuse && source.use_count() == 1 && takes_epilogue(source.node(), target);
  }
  if (spared == 0 && !(all_fuse && copy.inputs.size() == results.size())) return false;

  Values inputs = m.tap(copy.inputs);
  for (int index = 0; index < std::ssize(inputs); ++index) {
    if (!copy.op.moves(index)) continue;
    Value& result = results[copy.inputs[index]];
    if (!result) {
      Values operands;
      for (const Value& operand : root.inputs) {
        const Dims single(inputs[index].rank(), 1);
        operands.push_back(operand == copied ? inputs[index] : reshape(m.tap(operand), single));
      }
      result = wire(root.op, operands);
    }
    inputs[index] = result;
  }
  m.patch().draft().set_name(copy.name);
  return m.replace(wire(copy.op, inputs));
}

}  // namespace

bool may_fail(const Node& node) {
  const auto fn = function_behind(node.output());
  const bool divides = fn == Fn::Div || fn == Fn::Mod || fn == Fn::Remainder || fn == Fn::Pow;
  return divides && !is_float(node.outputs[0].dtype);
}

Rule move_unary_work(const Target& target) {
  return {"move-before-copy", patterns::op<Elementwise>(),
          [&target](Match& m) { return move_before_copy(m, target); }};
}

}  // namespace infer
