#include "loaders/onnx/operator_table.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/iota.h"
#include "ops/views.h"

// Operators whose results follow from comparing positions.
namespace infer::onnx {
namespace {

/// For each element of the matrices on the last two axes, how far above the diagonal it lies.
Value diagonal_numbers(Value x) {
  require_rank_at_least(x, 2);
  return iota(x.graph(), x.size(-1)) - along_axis(iota(x.graph(), x.size(-2)), 0, 2);
}

Values trilu(Importer& in) {
  const Value x = in.input(0);
  const Value diagonals = diagonal_numbers(x);
  const Value given = in.optional_input(1);
  const Value last = given ? reshape(as_indices(given), {}) : scalar_like(diagonals, 0);
  const Value is_kept = in.flag("upper", true) ? apply(Fn::LessOrEqual, {last, diagonals})
                                               : apply(Fn::LessOrEqual, {diagonals, last});
  return {where(is_kept, x, in.constant(Tensor::zeros(x.dtype(), {})))};
}

Values eye_like(Importer& in) {
  const Value x = in.input(0);
  if (x.rank() != 2) fail("the input must be a matrix, not ", x.shape());
  const Value diagonal = in.constant(Tensor::scalar(in.integer("k", 0)));
  return {cast(apply(Fn::Equal, {diagonal_numbers(x), diagonal}),
               in.dtype("dtype").value_or(x.dtype()))};
}

Values one_hot(Importer& in) {
  const Value indices = cast(in.input(0), DType::I64);
  const Value depth = reshape(cast(in.input(1), DType::I64), {});
  const Value off_and_on = reshape(in.input(2), {2});
  const int axis = normalize_axis(in.integer("axis", -1), indices.rank() + 1);
  Dims shape = indices.shape();
  shape.insert(shape.begin() + axis, 1);
  const Value wrapped = where(apply(Fn::Less, indices, 0), indices + depth, indices);
  const Value classes = along_axis(iota(in.graph(), measure_one(depth)), axis, indices.rank() + 1);
  const Value is_hot =
      apply(Fn::Equal, {reshape(in.opset() < 11 ? indices : wrapped, shape), classes});
  return {where(is_hot, slice(off_and_on, 0, 1, 1), slice(off_and_on, 0, 0, 1))};
}

}  // namespace

Operators mask_operators() {
  return {
      {"EyeLike", 9, eye_like},
      {"OneHot", 9, one_hot},
      {"Trilu", 14, trilu},
  };
}

}  // namespace infer::onnx
