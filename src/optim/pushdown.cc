#include <algorithm>

#include "ops/gather.h"
#include "ops/views.h"
#include "optim/rules.h"
#include "optim/views.h"

namespace infer {
namespace {

using namespace patterns;  // NOLINT(google-build-using-namespace)

/// A slice or a gather, which keeps some positions of an axis.
struct Cut {
  Dim count;
  std::function<Value(Value, int axis)> apply;
};

/// The cut of a value that nothing else reads, computed from cuts of its operands. It looks through
/// a few views for such work, and is null if there is none.
Value cut_operands(Match& m, const Cut& cut, Value value, int axis, int most_views = 4) {
  const Node& node = value.node();
  if (value.use_count() != 1 || node.outputs.size() != 1 || node.varies != m.root().varies) {
    return {};
  }
  const auto links = node.op.along(node.inputs, axis);
  if (!links) return {};
  if (node.op.is_view()) {
    if (most_views == 0 || !links->front()) return {};
    const Value source = cut_operands(m, cut, node.inputs[0], *links->front(), most_views - 1);
    if (!source) return {};
    Dims shape = value.shape();
    shape[axis] = cut.count;
    return rewire(node.op, {&source, 1}, shape);
  }
  // Two gathers of different axes would trade places for ever.
  if (node.op.as<Gather>() && m.root().op.as<Gather>() && links->front()) return {};
  Values inputs;
  for (size_t index = 0; index < links->size(); ++index) {
    const Value input = node.inputs[index];
    const std::optional<int> link = (*links)[index];
    // Part of a weight would be packed beside the whole.
    if (link && input.constant() && is_matrix_product(node.op)) return {};
    inputs.push_back(link ? cut.apply(m.tap(input), *link) : m.tap(input));
  }
  m.patch().draft().set_name(node.name);
  return wire(node.op, inputs);
}

/// A cut may end in a copy, so it must save at least half of the work. That also bounds how often
/// one node is cut.
bool push_up(Match& m, const Cut& cut, int axis) {
  const Value x = m.root().inputs[0];
  if (m.root().outputs[0].is_empty() || cut.count.hint() > x.size(axis).hint() / 2) return false;
  const Value result = cut_operands(m, cut, x, axis);
  return result && m.replace(reshape(result, m.root().outputs[0].shape));
}

bool push_slice_up(Match& m) {
  const Slice& part = *m.root().op.as<Slice>();
  const auto apply = [&](Value x, int axis) {
    return slice(x, axis, part.start, part.count, part.step);
  };
  return push_up(m, {part.count, apply}, part.axis);
}

bool push_gather_up(Match& m) {
  const Value indices = m.root().inputs[1];
  const Dim count = product(indices.shape());
  const auto apply = [&](Value x, int axis) {
    return wire(Gather{axis}, {x, reshape(m.tap(indices), {count})});
  };
  return push_up(m, {count, apply}, m.root().op.as<Gather>()->axis);
}

bool merge_slices(Match& m) {
  const Value between = m.root().inputs[0];
  const Slice& first = *between.produced_by<Slice>();
  const Slice& second = *m.root().op.as<Slice>();
  if (first.axis != second.axis || m.root().outputs[0].is_empty()) return false;
  // The step of a single position may be any number at all.
  const int64_t step = second.count == 1 ? 1 : checked_mul(first.step, second.step);
  return m.replace(slice(m.tap(between.operand(0)), first.axis,
                         first.start + second.start * first.step, second.count, step));
}

}  // namespace

Rules pushdowns() {
  return {{"merge-slices", op<Slice>({op<Slice>()}), merge_slices},
          {"push-slice-up", op<Slice>(), push_slice_up},
          {"push-gather-up", op<Gather>(), push_gather_up}};
}

}  // namespace infer
