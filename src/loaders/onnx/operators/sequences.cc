#include "ops/sequences.h"

#include "core/measure.h"
#include "loaders/onnx/operator_table.h"
#include "ops/checks.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

/// The place in the first input that another input names, counted from the front.
Dim position(Importer& in, int index, Dim fallback) {
  const Value given = in.optional_input(index);
  if (!given) return fallback;
  const Dim at = measure_one(given);
  return ask_less(at, 0) ? at + length_of(in.input(0)) : at;
}

Values sequence_empty(Importer& in) { return {pack(in.graph(), {})}; }

Values sequence_construct(Importer& in) {
  require_same_dtype(in.inputs());
  return {pack(in.graph(), in.inputs())};
}

Values sequence_length(Importer& in) { return {in.graph().add_dims({length_of(in.input(0))}, {})}; }
Values sequence_at(Importer& in) { return {item_at(in.input(0), in.input(1))}; }

Values sequence_insert(Importer& in) {
  const Value sequence = in.input(0);
  return {splice(sequence, position(in, 2, length_of(sequence)), 0, Values{in.input(1)})};
}

Values sequence_erase(Importer& in) {
  const Value sequence = in.input(0);
  return {splice(sequence, position(in, 1, length_of(sequence) - 1), 1, {})};
}

Values split_to_sequence_(Importer& in) {
  const Value x = in.input(0);
  const int axis = in.axis("axis", 0);
  const Value split = in.optional_input(1);
  const Dims lengths = split ? measure(split) : Dims{1};
  if (!split || split.rank() == 0) {
    // The specification ignores "keepdims" if a length is given, but PyTorch's `unbind` gives both.
    const bool drops_axis = !in.flag("keepdims", true) && lengths[0] == 1;
    return {drops_axis ? unstack(x, axis) : split_to_sequence(x, axis, lengths[0])};
  }
  Values pieces;
  Dim start = 0;
  for (const Dim& length : lengths) {
    pieces.push_back(slice(x, axis, start, length));
    start = start + length;
  }
  if (!ask_equal(start, x.size(axis))) {
    fail("the lengths add up to ", start.hint(), ", but axis ", axis, " has ", x.size(axis).hint());
  }
  return {pack(in.graph(), pieces)};
}

Values concat_from_sequence(Importer& in) {
  return {join_items(in.input(0), in.get<int64_t>("axis"), in.flag("new_axis"))};
}

bool has_element(Importer& in) {
  return in.optional_input(0) && in.input(0).dtype() != DType::None;
}

Values optional(Importer& in) { return {has_element(in) ? in.input(0) : none(in.graph())}; }
Values optional_has_element(Importer& in) { return {in.constant(Tensor::scalar(has_element(in)))}; }

Values optional_get_element(Importer& in) {
  if (!has_element(in)) fail("the optional value is absent");
  return {in.input(0)};
}

}  // namespace

Operators sequence_operators() {
  return {
      {"ConcatFromSequence", 11, concat_from_sequence},
      {"Optional", 15, optional},
      {"OptionalGetElement", 15, optional_get_element},
      {"OptionalHasElement", 15, optional_has_element},
      {"SequenceAt", 11, sequence_at},
      {"SequenceConstruct", 11, sequence_construct},
      {"SequenceEmpty", 11, sequence_empty},
      {"SequenceErase", 11, sequence_erase},
      {"SequenceInsert", 11, sequence_insert},
      {"SequenceLength", 11, sequence_length},
      {"SplitToSequence", 11, split_to_sequence_},
  };
}

}  // namespace infer::onnx
