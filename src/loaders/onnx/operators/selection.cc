#include "loaders/onnx/operator_table.h"
#include "ops/combine.h"
#include "ops/distinct.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/non_zero.h"
#include "ops/top_k.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

template <Value (*kFind)(Value, int)>
Values arg_extreme(Importer& in) {
  const Value x = in.input(0);
  const int axis = in.axis("axis", 0);
  const Value index = in.flag("select_last_index") ? in.graph().add_dims({x.size(axis) - 1}, {}) -
                                                         kFind(reverse(x, axis), axis)
                                                   : kFind(x, axis);
  Dims shape = index.shape();
  if (!in.flag("keepdims", true)) shape.erase(shape.begin() + axis);
  return {reshape(index, shape)};
}

Values top_k_(Importer& in) {
  const Dim count = in.opset() < 10 ? in.get<int64_t>("k") : measure_one(in.input(1));
  return top_k(in.input(0), in.axis("axis", -1), count, in.flag("largest", true));
}

/// A scalar counts as a vector of one, as exporters expect.
Values non_zero_(Importer& in) { return {non_zero(with_rank(in.input(0), 1))}; }

Values compress(Importer& in) {
  const Value kept = merge_axes_from(non_zero(merge_axes_from(in.input(1), 0)), 0);
  if (in.find<int64_t>("axis")) return {gather(in.input(0), kept, in.axis("axis", 0))};
  return {gather(merge_axes_from(in.input(0), 0), kept, 0)};
}

Values unique(Importer& in) {
  const bool has_axis = in.find<int64_t>("axis").has_value();
  const Value x = has_axis ? in.input(0) : merge_axes_from(in.input(0), 0);
  const int axis = has_axis ? in.axis("axis", 0) : 0;
  const Value rows = flatten(move_axis(x, axis, 0), 1);
  const Values groups =
      in.graph().wire(Distinct{in.flag("sorted", true)},
                      Values{x.dtype() == DType::String ? rows : as_machine_type(rows)});
  const Dim count = measure_one(groups[3]);
  const Value firsts = slice(groups[0], 0, 0, count);
  return {gather(x, firsts, axis), firsts, groups[1], slice(groups[2], 0, 0, count)};
}

}  // namespace

Operators selection_operators() {
  return {
      {"ArgMax", 1, arg_extreme<arg_max>},
      {"ArgMin", 1, arg_extreme<arg_min>},
      {"Compress", 9, compress},
      {"NonZero", 9, non_zero_},
      {"TopK", 1, top_k_},
      {"Unique", 11, unique},
  };
}

}  // namespace infer::onnx
