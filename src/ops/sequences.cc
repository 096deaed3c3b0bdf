#include "ops/sequences.h"

#include <algorithm>

#include "core/job.h"
#include "ops/checks.h"
#include "ops/concat.h"
#include "ops/gather.h"
#include "ops/views.h"

namespace infer {
namespace {

/// A longer sequence is cheaper to handle whole than as a node for each item.
constexpr int64_t kMostKnownItems = 256;

template <class Sizes>
Sizes without_axis(Sizes shape, int axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

template <class Sizes>
Sizes with_new_axis(Sizes shape, int axis) {
  shape.push_back(1);
  std::rotate(shape.begin() + axis, shape.end() - 1, shape.end());
  return shape;
}

struct Cut {
  static constexpr std::string_view kName = "Cut";
  auto fields() const { return std::tie(axis, length, drops_axis); }

  Facts infer(Inputs inputs) const {
    return {{DType::Sequence, {ceil_div(inputs[0].size(axis), length)}}};
  }

  void evaluate(const Evaluation& call) const {
    const Tensor& x = call.inputs[0];
    int64_t start = 0;
    for (Tensor& item : call.outputs[0].mutable_items()) {
      poll_cancellation();
      item = x.slice(axis, start, std::min(call.sizes(length), x.shape()[axis] - start)).clone();
      start += item.shape()[axis];
      if (drops_axis) item = item.reshaped(without_axis(item.shape(), axis));
    }
  }

  /// One item, as a view of the input.
  Value piece(Value x, Dim index) const {
    const Dim start = index * length;
    const Value part = slice(x, axis, start, ask_min(length, x.size(axis) - start));
    return drops_axis ? reshape(part, without_axis(part.shape(), axis)) : part;
  }

  int axis;
  Dim length;
  bool drops_axis;
};

/// Its result is the one item of a sequence, since the shape of that depends on data.
struct JoinItems {
  static constexpr std::string_view kName = "JoinItems";
  auto fields() const { return std::tie(axis, is_new_axis); }
  static Facts infer(Inputs /*inputs*/) { return {{DType::Sequence, {1}}}; }

  void evaluate(const Evaluation& call) const {
    const std::span<const Tensor> items = call.inputs[0].items();
    const int at = normalize_axis(axis, items[0].rank() + (is_new_axis ? 1 : 0));
    std::vector<Tensor> parts;
    int64_t length = 0;
    for (const Tensor& item : items) {
      if (item.dtype() != items[0].dtype() || item.rank() != items[0].rank()) {
        fail(items[0].dtype(), " ", items[0].shape(), " and ", item.dtype(), " ", item.shape(),
             " cannot be joined");
      }
      parts.push_back(is_new_axis ? item.reshaped(with_new_axis(item.shape(), at)) : item);
      if (without_axis(parts.back().shape(), at) != without_axis(parts[0].shape(), at)) {
        fail("the shapes ", items[0].shape(), " and ", item.shape(), " cannot be joined on axis ",
             at);
      }
      length = checked_add(length, parts.back().shape()[at]);
    }
    Shape shape = parts[0].shape();
    shape[at] = length;
    const Tensor whole = Tensor::uninitialized(parts[0].dtype(), shape);
    Concat{at}.evaluate({parts, {&whole, 1}, call.sizes});
    call.outputs[0].mutable_items()[0] = whole;
  }

  int64_t axis;
  bool is_new_axis;
};

std::optional<Values> known_items(Value sequence) {
  const auto length = length_of(sequence).constant();
  if (!length || *length > kMostKnownItems) return std::nullopt;
  if (*length == 0) return Values();
  if (sequence.produced_by<Pack>()) return sequence.node().inputs;
  const auto* cut = sequence.produced_by<Cut>();
  if (!cut) return std::nullopt;
  Values items;
  for (int64_t index = 0; index < *length; ++index) {
    items.push_back(cut->piece(sequence.operand(0), index));
  }
  return items;
}

}  // namespace

Dim length_of(Value sequence) {
  if (sequence.dtype() != DType::Sequence || sequence.rank() != 1) {
    fail("a sequence is needed, not ", sequence.fact());
  }
  return sequence.size(0);
}

Value item_at(Value sequence, Value position) {
  const Dim length = length_of(sequence);
  const Value one = gather(sequence, reshape(position, {1}), 0);
  if (const auto& known = position.fact().elements) {
    const Dim index = ask_less(known->front(), 0) ? known->front() + length : known->front();
    if (const auto* cut = sequence.produced_by<Cut>()) {
      return cut->piece(sequence.operand(0), index);
    }
    if (sequence.produced_by<Pack>()) return sequence.operand(static_cast<int>(ask_value(index)));
  }
  return unpack(one)[0];
}

Value splice(Value sequence, Dim start, int count, Inputs others) {
  Graph& graph = sequence.graph();
  const Dim end = start + count;
  if (ask_less(start, 0) || ask_less(length_of(sequence), end)) {
    fail("the position is out of range for a sequence of length ", length_of(sequence).hint());
  }
  if (auto items = known_items(sequence)) {
    const auto first = items->begin() + ask_value(start);
    items->insert(items->erase(first, first + count), others.begin(), others.end());
    if (!items->empty()) require_same_dtype(*items);
    return pack(graph, *items);
  }
  return concat({slice(sequence, 0, 0, start), pack(graph, others),
                 slice(sequence, 0, end, length_of(sequence) - end)},
                0);
}

Value split_to_sequence(Value x, int axis, Dim length) {
  if (ask_less(length, 1)) fail("a piece cannot have the length ", length.hint());
  return wire(Cut{axis, length, false}, {x});
}

Value unstack(Value x, int axis) { return wire(Cut{axis, 1, true}, {x}); }

Value join_items(Value sequence, int64_t axis, bool is_new_axis) {
  if (length_of(sequence) == 0) fail("the sequence is empty");
  auto items = known_items(sequence);
  if (!items) return unpack(wire(JoinItems{axis, is_new_axis}, {sequence}))[0];
  if (is_new_axis) {
    for (Value& item : *items) {
      item = reshape(item, with_new_axis(item.shape(), normalize_axis(axis, item.rank() + 1)));
    }
  }
  return concat(*items, normalize_axis(axis, items->front().rank()));
}

}  // namespace infer
