#include "ops/elementwise.h"

#include <algorithm>

#include "core/convert.h"
#include "core/job.h"
#include "ops/checks.h"
#include "ops/views.h"

namespace infer {
namespace {

/// Calls `visit(position, operands)` for each position of `shape`.
template <class T, class Visit>
void for_each_broadcast(const Shape& shape, const std::vector<Shape>& input_shapes,
                        const std::vector<const T*>& inputs, const Visit& visit) {
  std::vector<Shape> strides;
  for (const Shape& own : input_shapes) {
    strides.push_back(broadcast_strides(own, row_major_strides(own)));
  }
  const RowWalk walk(shape, strides);
  int64_t position = 0;
  std::array<T, 3> operands{};
  walk.for_rows(0, walk.rows(), [&](const RowWalk::Offsets& at) {
    for (int64_t i = 0; i < walk.row_length(); ++i) {
      for (int k = 0; k < std::ssize(inputs); ++k) {
        operands[k] = inputs[k][at[k] + i * walk.step(k)];
      }
      visit(position++, operands);
    }
  });
}

/// Shape arithmetic. Inputs that are all constants are left to folding, which wraps as they should.
std::optional<Dims> computed_elements(const Function& function, Inputs inputs, const Fact& output) {
  const auto has_elements = [](Value input) { return input.fact().elements.has_value(); };
  const auto is_constant = [](Value input) { return input.constant().has_value(); };
  if (!function.on_dims || !output.can_track_elements() ||
      !std::ranges::all_of(inputs, has_elements) || std::ranges::all_of(inputs, is_constant)) {
    return std::nullopt;
  }
  std::vector<Shape> shapes;
  std::vector<const Dim*> operands;
  for (const Value& input : inputs) {
    shapes.push_back(hints(input.shape()));
    operands.push_back(input.fact().elements->data());
    const auto is_unbounded = [](Dim dim) {
      return dim.hint() > kUnbounded || dim.hint() < -kUnbounded;
    };
    const bool may_wrap =
        function.fn == Fn::Add || function.fn == Fn::Sub || function.fn == Fn::Mul;
    if (may_wrap && std::ranges::any_of(*input.fact().elements, is_unbounded)) return std::nullopt;
  }
  Dims elements;
  for_each_broadcast(hints(output.shape), shapes, operands, [&](int64_t, const auto& x) {
    const Dim element = function.on_dims(x[0], x[1], x[2]);
    elements.push_back(output.dtype == DType::Bool ? Dim(!ask_equal(element, 0)) : element);
  });
  const auto fits_int32 = [](Dim dim) {
    return !ask_less(dim, INT32_MIN) && !ask_less(INT32_MAX, dim);
  };
  if (output.dtype == DType::I32 && !std::ranges::all_of(elements, fits_int32)) return std::nullopt;
  return elements;
}

}  // namespace

Facts Elementwise::infer(Inputs inputs) const {
  const Function& function = function_of(fn);
  if (fn == Fn::Where && inputs[0].dtype() != DType::Bool) {
    fail("a condition must be bool, not ", inputs[0].dtype());
  }
  require_same_dtype(inputs.subspan(fn == Fn::Where ? 1 : 0));
  const DType dtype = inputs.back().dtype();
  with_wide_type(dtype, [&]<class T>(T) {
    if (!function.on<T>()) fail(function.name, " does not apply to ", dtype);
  });
  Fact output{result_type(dtype), broadcast_shape(inputs, inputs[0].rank())};
  output.elements = computed_elements(function, inputs, output);
  return {output};
}

void Elementwise::evaluate(const Evaluation& call) const {
  const Tensor& output = call.outputs[0];
  if (fn == Fn::Cast) return convert(call.inputs[0], output);
  with_wide_type(call.inputs.back().dtype(), [&]<class T>(T) {
    std::vector<Tensor> wide;
    std::vector<Shape> shapes;
    std::vector<const T*> operands;
    for (const Tensor& input : call.inputs) {
      operands.push_back(wide.emplace_back(input.cast(dtype_of<T>())).template values<T>().data());
      shapes.push_back(input.shape());
    }
    const Tensor result = Tensor::uninitialized(dtype_of<T>(), output.shape());
    T* const results = result.mutable_values<T>().data();
    const ScalarFunction<T> function = function_of(fn).on<T>();
    for_each_broadcast(output.shape(), shapes, operands, [&](int64_t at, const auto& x) {
      if (at % (1 << 20) == 0) poll_cancellation();
      results[at] = function(x[0], x[1], x[2]);
    });
    convert(result, output);
  });
}

Value apply(Fn fn, std::initializer_list<Value> inputs) {
  return wire(Elementwise{fn}, with_common_rank({inputs.begin(), inputs.size()}));
}

Value apply(Fn fn, Value x, double number) { return apply(fn, {x, scalar_like(x, number)}); }

Value cast(Value x, DType to) { return x.dtype() == to ? x : wire(Elementwise{Fn::Cast, to}, {x}); }

Value scalar_like(Value like, double number) {
  return like.graph().add_constant(Tensor::scalar(number).cast(like.dtype()));
}

Value filled_like(Value like, double number) {
  return broadcast_to(scalar_like(like, number), like.shape());
}

std::optional<Fn> function_behind(Value value) {
  const auto* op = value.produced_by<Elementwise>();
  return op ? std::optional(op->fn) : std::nullopt;
}

}  // namespace infer
