#include "ops/matmul.h"

#include "core/convert.h"
#include "core/job.h"
#include "ops/checks.h"
#include "ops/reduce.h"
#include "ops/views.h"

namespace infer {

Facts MatMul::infer(Inputs inputs) {
  const Value a = inputs[0];
  const Value b = inputs[1];
  require_same_dtype(inputs);
  wide_type(a.dtype());  // Refuses what is not a number.
  if (!ask_equal(a.size(-1), b.size(-2))) {
    fail("matrices of shapes ", a.shape(), " and ", b.shape(), " cannot be multiplied");
  }
  Dims shape = broadcast_shape(inputs, a.rank() - 2);
  shape.insert(shape.end(), {a.size(-2), b.size(-1)});
  return {{a.dtype(), shape}};
}

void MatMul::evaluate(const Evaluation& call) {
  const Tensor& output = call.outputs[0];
  const int64_t columns = output.shape().back();
  const int64_t depth = call.inputs[0].shape().back();
  // One index for each row of the result: it reads a row of `a`, and a whole matrix of `b`.
  const Shape rows(output.shape().begin(), output.shape().end() - 1);
  const auto strides_of = [](const Tensor& x) {
    return broadcast_strides(x.shape(), row_major_strides(x.shape()));
  };
  const Shape a_strides = strides_of(call.inputs[0]);
  Shape b_strides = strides_of(call.inputs[1]);
  b_strides[rows.size() - 1] = 0;

  // Integers wrap, so they are all computed unsigned.
  const auto multiply = [&]<class T>(T) {
    const Tensor a = call.inputs[0].cast(dtype_of<T>());
    const Tensor b = call.inputs[1].cast(dtype_of<T>());
    const Tensor result = Tensor::zeros(dtype_of<T>(), output.shape());
    T* out = result.mutable_values<T>().data();
    Shape index(rows.size());
    do {
      poll_cancellation();
      const T* const row = a.values<T>().data() + dot(index, a_strides);
      const T* const matrix = b.values<T>().data() + dot(index, b_strides);
      for (int64_t k = 0; k < depth; ++k) {
        for (int64_t n = 0; n < columns; ++n) out[n] += row[k] * matrix[k * columns + n];
      }
      out += columns;
    } while (next_index(index, rows));
    convert(result, output);
  };
  is_float(output.dtype()) ? multiply(double{}) : multiply(std::uint64_t{});
}

std::optional<AxisLinks> MatMul::along(Inputs inputs, int axis) {
  if (axis == inputs[0].rank() - 1) return AxisLinks{std::nullopt, axis};
  if (axis == inputs[0].rank() - 2) return AxisLinks{axis, std::nullopt};
  return lined_up(inputs, axis);
}

Value MatMul::gradient(const Backward& back) {
  const Value other = transpose_matrices(back.inputs[1 - back.index]);
  return sum_to(back.index == 0 ? matmul(back.gradient, other) : matmul(other, back.gradient),
                back.input().shape());
}

Dim MatMul::flops(Inputs inputs, const Facts& outputs) {
  return 2 * product(outputs[0].shape) * inputs[0].size(-1);
}

Value matmul(Value a, Value b) {
  return matmul(a, b, [](Value left, Value right) { return wire(MatMul{}, {left, right}); });
}

Value matmul(Value a, Value b, const std::function<Value(Value, Value)>& multiply) {
  require_rank_at_least(a, 1);
  require_rank_at_least(b, 1);
  const Values matrices =
      with_common_rank(Values{with_rank(a, 2), b.rank() == 1 ? along_axis(b, 0, 2) : b});
  const Value result = multiply(matrices[0], matrices[1]);
  Dims shape = result.shape();
  if (a.rank() == 1) shape.erase(shape.end() - 2);
  if (b.rank() == 1) shape.pop_back();
  return reshape(result, shape);
}

Value transpose_matrices(Value x) { return move_axis(x, -1, -2); }

}  // namespace infer
