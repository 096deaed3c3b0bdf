#include "ops/reduce.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/axis_change.h"
#include "core/convert.h"
#include "ops/checks.h"
#include "ops/elementwise.h"
#include "ops/views.h"

namespace infer {
namespace {

struct Row {
  std::string_view name;
  Fn combine;
  double identity;
};

const Row& row_of(Reduction kind) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  static constexpr std::array kRows{
      Row{"ReduceSum", Fn::Add, 0},          Row{"ReduceMean", Fn::Add, 0},
      Row{"ReduceProduct", Fn::Mul, 1},      Row{"ReduceMin", Fn::Min, kInfinity},
      Row{"ReduceMax", Fn::Max, -kInfinity},
  };
  return kRows[static_cast<size_t>(kind)];
}

}  // namespace

std::string_view Reduce::name() const { return row_of(kind).name; }

Facts Reduce::infer(Inputs inputs) const {
  wide_type(inputs[0].dtype());  // Refuses what is not a number.
  Dims shape = inputs[0].shape();
  for (const int axis : axes) shape[axis] = 1;
  return {{inputs[0].dtype(), shape}};
}

void Reduce::evaluate(const Evaluation& call) const {
  const Tensor& output = call.outputs[0];
  const Shape& shape = call.inputs[0].shape();
  const RowWalk walk(shape, {broadcast_strides(output.shape(), row_major_strides(output.shape())),
                             row_major_strides(shape)});
  // Going through the narrow type turns an infinite identity into that type's bound.
  const double identity = row_of(kind).identity;
  const Tensor start =
      Tensor::scalar(output.dtype() == DType::Bool ? double(identity > 0) : identity);
  with_wide_type(output.dtype(), [&]<class T>(T) {
    const Tensor input = call.inputs[0].cast(dtype_of<T>());
    const Tensor result = Tensor::uninitialized(dtype_of<T>(), output.shape());
    const std::span<const T> in = input.values<T>();
    const std::span<T> out = result.mutable_values<T>();
    const Tensor first = is_float(output.dtype()) ? start : start.cast(output.dtype());
    std::ranges::fill(out, first.cast(dtype_of<T>()).template values<T>()[0]);
    const ScalarFunction<T> combine = function_of(row_of(kind).combine).template on<T>();
    walk.for_rows(0, walk.rows(), [&](const RowWalk::Offsets& at) {
      for (int64_t i = 0; i < walk.row_length(); ++i) {
        T& total = out[at[0] + i * walk.step(0)];
        total = combine(total, in[at[1] + i * walk.step(1)], 0);
      }
    });
    if (kind == Reduction::Mean) {
      const int64_t count = input.size() / output.size();
      for (T& total : out) total = function_of(Fn::Div).on<T>()(total, static_cast<T>(count), 0);
    }
    convert(result, output);
  });
}

Value Reduce::gradient(const Backward& back) const {
  const Value x = back.input();
  const auto sum = [&](Value terms) { return reduce(Reduction::Sum, terms, axes); };
  const auto one_if_equal = [&](Value a, Value b) {
    return cast(apply(Fn::Equal, {a, b}), x.dtype());
  };
  if (kind == Reduction::Sum) return broadcast_to(back.gradient, x.shape());
  if (kind == Reduction::Mean) {
    Dim count = 1;
    for (const int axis : axes) count = count * x.size(axis);
    const Value wide = at_least_f32(back.gradient);
    const Value share = wide / cast(x.graph().add_dims({count}, {}), wide.dtype());
    return broadcast_to(cast(share, x.dtype()), x.shape());
  }
  if (kind == Reduction::Product) {
    // The product of all the others, without dividing by a zero.
    const Value is_zero = one_if_equal(x, scalar_like(x, 0));
    const Value nonzero = x + is_zero;
    return back.gradient * reduce(kind, nonzero, axes) / nonzero *
           one_if_equal(sum(is_zero), is_zero);
  }
  const Value wins = one_if_equal(x, back.result);
  return wins * (back.gradient / sum(wins));
}

std::optional<Op> Reduce::changed(const AxisChange& change) const {
  Reduce result{kind, change.positions_of(axes)};
  if (result.axes.empty()) return std::nullopt;
  return result;
}

std::optional<AxisLinks> Reduce::along(Inputs inputs, int axis) const {
  return std::ranges::count(axes, axis) == 0 ? lined_up(inputs, axis) : std::nullopt;
}

Value reduce(Reduction kind, Value x, std::vector<int> axes) {
  for (int& axis : axes) axis = normalize_axis(axis, x.rank());
  std::ranges::sort(axes);
  axes.erase(std::ranges::unique(axes).begin(), axes.end());
  return axes.empty() ? x : wire(Reduce{kind, std::move(axes)}, {x});
}

Value sum_to(Value x, const Dims& shape) {
  std::vector<int> axes = axis_range(0, x.rank());
  std::erase_if(axes, [&](int axis) { return shape[axis] != 1 || x.size(axis) == 1; });
  return reduce(Reduction::Sum, x, std::move(axes));
}

std::vector<int> axis_range(int first, int end) {
  std::vector<int> axes(std::max(end - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

}  // namespace infer
