#include <algorithm>

#include "loaders/onnx/operator_table.h"
#include "loaders/onnx/operators/norm.h"
#include "ops/checks.h"
#include "ops/cumulate.h"
#include "ops/elementwise.h"
#include "ops/pad.h"
#include "ops/reduce.h"
#include "ops/views.h"

namespace infer::onnx {
namespace {

using Axes = std::vector<int>;
using Reducer = Value (*)(Value, const Axes&);

template <Reducer kReducer>
Values reduction(Importer& in) {
  const Value x = in.input(0);
  Axes axes = in.axes("axes", 1).value_or(Axes{});
  if (axes.empty() && !in.flag("noop_with_empty_axes")) axes = axis_range(0, x.rank());
  const Value result = kReducer(x, axes);
  if (in.flag("keepdims", true)) return {result};
  Dims kept;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) kept.push_back(x.size(axis));
  }
  return {reshape(result, kept)};
}

template <Reduction kKind>
Value plain(Value x, const Axes& axes) {
  return reduce(kKind, x, axes);
}

Value l1(Value x, const Axes& axes) { return reduce(Reduction::Sum, apply(Fn::Abs, {x}), axes); }
Value sum_square(Value x, const Axes& axes) { return reduce(Reduction::Sum, x * x, axes); }

/// Computes in floats that are wide enough, whatever the input's type.
template <Reducer kReducer>
Value in_floats(Value x, const Axes& axes) {
  return cast(kReducer(is_float(x.dtype()) ? at_least_f32(x) : cast(x, DType::F64), axes),
              x.dtype());
}

Value l2(Value x, const Axes& axes) { return sqrt(sum_square(x, axes)); }
Value log_sum(Value x, const Axes& axes) { return log(reduce(Reduction::Sum, x, axes)); }

Value log_sum_exp(Value x, const Axes& axes) {
  // The shift keeps the exponentials in range. An infinite one would turn the result into NaN.
  const Value shift = clamp(reduce(Reduction::Max, x, axes), -3e38, 3e38);
  return log_sum(exp(x - shift), axes) + shift;
}

template <Reduction kKind>
Values global_pool(Importer& in) {
  return {reduce(kKind, in.input(0), axis_range(2, in.input(0).rank()))};
}

Values global_lp_pool(Importer& in) {
  const auto sum = [](Value x) { return reduce(Reduction::Sum, x, axis_range(2, x.rank())); };
  return {norm(in.input(0), in.integer("p", 2), sum)};
}

template <Reduction kKind>
Values cumulative(Importer& in) {
  Value x = in.input(0);
  const int axis = normalize_axis(ask_value(measure_one(in.input(1))), x.rank());
  if (in.flag("reverse")) x = reverse(x, axis);
  if (in.flag("exclusive")) {
    x = pad_axis(x, axis, 1, -1, scalar_like(x, kKind == Reduction::Sum ? 0 : 1));
  }
  const Value y = cumulate(kKind, x, axis);
  return {in.flag("reverse") ? reverse(y, axis) : y};
}

}  // namespace

Operators reduction_operators() {
  return {
      {"CumProd", 26, cumulative<Reduction::Product>},
      {"CumSum", 11, cumulative<Reduction::Sum>},
      {"GlobalAveragePool", 1, global_pool<Reduction::Mean>},
      {"GlobalLpPool", 2, global_lp_pool},
      {"GlobalMaxPool", 1, global_pool<Reduction::Max>},
      {"ReduceL1", 1, reduction<l1>},
      {"ReduceL2", 1, reduction<in_floats<l2>>},
      {"ReduceLogSum", 1, reduction<in_floats<log_sum>>},
      {"ReduceLogSumExp", 1, reduction<in_floats<log_sum_exp>>},
      {"ReduceMax", 1, reduction<plain<Reduction::Max>>},
      {"ReduceMean", 1, reduction<plain<Reduction::Mean>>},
      {"ReduceMin", 1, reduction<plain<Reduction::Min>>},
      {"ReduceProd", 1, reduction<plain<Reduction::Product>>},
      {"ReduceSum", 1, reduction<plain<Reduction::Sum>>},
      {"ReduceSumSquare", 1, reduction<sum_square>},
  };
}

}  // namespace infer::onnx
