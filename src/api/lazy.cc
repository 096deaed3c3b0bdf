#include <algorithm>

#include "api/model_impl.h"
#include "api/term.h"
#include "ops/checks.h"
#include "ops/concat.h"
#include "ops/elementwise.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/softmax.h"
#include "ops/top_k.h"
#include "ops/views.h"

namespace infer {
namespace {

/// What the operands are cast to.
enum class Typing : std::uint8_t {
  Own,
  Common,
  Numbers,  ///< The common type, but int64 rather than bool.
  Floats,   ///< The common type, but float32 rather than an integer.
};

/// Floats beat integers. Weak floats count as float32, and only where there are no others.
DType common_type(Inputs operands, const std::vector<bool>& is_weak, Typing typing) {
  std::optional<DType> floats;
  std::optional<DType> integers;
  bool needs_floats = typing == Typing::Floats;
  for (size_t index = 0; index < operands.size(); ++index) {
    const DType own = operands[index].dtype();
    if (!is_float(own)) {
      integers = integers.value_or(own) == own ? own : DType::I64;
    } else if (is_weak[index]) {
      needs_floats = true;
    } else if (floats.value_or(own) == own) {
      floats = own;
    } else {
      floats = own == DType::F64 || floats == DType::F64 ? DType::F64 : DType::F32;
    }
  }
  if (floats || needs_floats) return floats.value_or(DType::F32);
  return integers == DType::Bool && typing == Typing::Numbers ? DType::I64 : *integers;
}

/// The operands from `first_typed` on are cast as `typing` says.
Lazy derive(std::string_view name, std::vector<Lazy> operands, Typing typing,
            std::function<Value(Inputs)> wire, size_t first_typed = 0) {
  std::vector<bool> is_weak;
  for (const Lazy& operand : std::span(operands).subspan(first_typed)) {
    const auto* data = operand.impl()->as<Term::Data>();
    is_weak.push_back(data && data->is_weak);
  }
  const auto typed = [=, wire = std::move(wire)](Inputs inputs) {
    for (const Value& input : inputs) {
      if (!is_plain(input.dtype())) fail("numbers are needed, not ", input.fact());
    }
    if (typing == Typing::Own) return wire(inputs);
    Values values(inputs.begin(), inputs.end());
    const DType dtype = common_type(inputs.subspan(first_typed), is_weak, typing);
    for (Value& value : std::span(values).subspan(first_typed)) value = cast(value, dtype);
    return wire(values);
  };
  return make_term(Term::Function{name, typed}, std::move(operands));
}

Lazy derive(std::string_view name, const Lazy& x, Typing typing, std::function<Value(Value)> wire) {
  return derive(name, std::vector{x}, typing,
                [wire = std::move(wire)](Inputs inputs) { return wire(inputs[0]); });
}

Value without_axes(Value x, const std::vector<int>& axes) {
  Dims shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto is_it = [&](int listed) { return normalize_axis(listed, x.rank()) == axis; };
    if (std::ranges::none_of(axes, is_it)) shape.push_back(x.size(axis));
  }
  return reshape(x, std::move(shape));
}

Lazy reduced(std::string_view name, Reduction kind, const Lazy& operand,
             const std::vector<int>& axes, bool keeps_axes) {
  const Typing typing = kind == Reduction::Mean ? Typing::Floats : Typing::Common;
  return derive(name, operand, typing, [=](Value x) {
    if (kind == Reduction::Sum && !is_float(x.dtype())) x = cast(x, DType::I64);
    const std::vector<int> listed = axes.empty() ? axis_range(0, x.rank()) : axes;
    const Value result = reduce(kind, x, listed);
    return keeps_axes ? result : without_axes(result, listed);
  });
}

const Function& function_named(std::string_view name) {
  int number = 0;
  while (function_of(static_cast<Fn>(number)).name != name) ++number;
  return function_of(static_cast<Fn>(number));
}

Lazy hold(const Tensor& values, bool is_weak) {
  if (is_container(values.dtype())) unsupported("a ", values.dtype(), " cannot be a constant");
  return translating_errors([&] { return make_term(Term::Data{values.clone(), is_weak}); });
}

}  // namespace

Lazy Lazy::input(Port port) { return make_term(std::move(port)); }
Lazy Lazy::numbers(const Tensor& values) { return hold(values, true); }
Lazy::Lazy(const Tensor& values) : Lazy(hold(values, false)) {}

Lazy Lazy::apply(std::string_view function, const std::vector<Lazy>& operands) {
  const Function& row = function_named(function);
  Typing typing = keeps_bools(row.fn) ? Typing::Common : Typing::Numbers;
  if (!row.on_signed || row.fn == Fn::Div) typing = Typing::Floats;
  return derive(row.name, operands, typing,
                [fn = row.fn](Inputs x) { return wire(Elementwise{fn}, with_common_rank(x)); });
}

Lazy Lazy::where(const Lazy& a, const Lazy& b) const {
  const auto choose = [](Inputs x) {
    return infer::where(infer::cast(x[0], DType::Bool), x[1], x[2]);
  };
  return derive("where", {*this, a, b}, Typing::Common, choose, 1);
}

Lazy Lazy::cast(DType dtype) const {
  if (!is_plain(dtype)) fail("numbers cannot be cast to ", dtype);
  return derive("cast", *this, Typing::Own, [=](Value x) { return infer::cast(x, dtype); });
}

Lazy Lazy::matmul(const Lazy& right) const {
  return derive("matmul", {*this, right}, Typing::Numbers,
                [](Inputs x) { return infer::matmul(x[0], x[1]); });
}

Lazy Lazy::sum(const std::vector<int>& axes, bool keeps_axes) const {
  return reduced("sum", Reduction::Sum, *this, axes, keeps_axes);
}

Lazy Lazy::mean(const std::vector<int>& axes, bool keeps_axes) const {
  return reduced("mean", Reduction::Mean, *this, axes, keeps_axes);
}

Lazy Lazy::min(const std::vector<int>& axes, bool keeps_axes) const {
  return reduced("min", Reduction::Min, *this, axes, keeps_axes);
}

Lazy Lazy::max(const std::vector<int>& axes, bool keeps_axes) const {
  return reduced("max", Reduction::Max, *this, axes, keeps_axes);
}

Lazy Lazy::argmax(int axis) const {
  return derive("argmax", *this, Typing::Own,
                [=](Value x) { return without_axes(arg_max(x, axis), {axis}); });
}

Lazy Lazy::softmax(int axis) const {
  return derive("softmax", *this, Typing::Floats,
                [=](Value x) { return wire(Softmax{normalize_axis(axis, x.rank())}, {x}); });
}

Lazy Lazy::reshape(const Shape& shape) const {
  return derive("reshape", *this, Typing::Common, [=](Value x) {
    Dims sizes = to_dims(shape);
    if (const auto open = std::ranges::find(sizes, Dim(-1)); open != sizes.end()) {
      *open = 1;
      const Dim known = product(sizes);
      if (known.hint() <= 0) fail("the shape ", shape, " leaves its size -1 open");
      *open = floor_div(product(x.shape()), known);
    }
    return infer::reshape(x, std::move(sizes));
  });
}

Lazy Lazy::unsqueeze(int axis) const {
  return derive("unsqueeze", *this, Typing::Common, [=](Value x) {
    Dims shape = x.shape();
    shape.insert(shape.begin() + normalize_axis(axis, x.rank() + 1), 1);
    return infer::reshape(x, std::move(shape));
  });
}

Lazy Lazy::transpose(const std::vector<int>& order) const {
  return derive("transpose", *this, Typing::Common, [=](Value x) {
    std::vector<int> axes = order;
    for (int& axis : axes) axis = normalize_axis(axis, x.rank());
    return infer::transpose(x, Permutation(std::move(axes)));
  });
}

Lazy Lazy::slice(int axis, int64_t start, int64_t stop) const {
  return derive("slice", *this, Typing::Common, [=](Value x) {
    const Dim length = x.size(normalize_axis(axis, x.rank()));
    const auto position = [&](int64_t bound) {
      return bound < 0 ? length + ask_max(bound, -length) : ask_min(bound, length);
    };
    return infer::slice(x, axis, position(start), ask_max(position(stop) - position(start), 0));
  });
}

Lazy Lazy::take(const Lazy& indices, int axis) const {
  return derive("take", {*this, indices}, Typing::Own,
                [=](Inputs x) { return gather(x[0], x[1], axis); });
}

Lazy Lazy::resize(int axis, int64_t length) const {
  return derive("resize", *this, Typing::Floats, [=](Value x) {
    return wire(Resize{.axis = normalize_axis(axis, x.rank()),
                       .length = length,
                       .method = Resize::Method::Linear,
                       .excludes_outside = true,
                       .antialias = true},
                {x});
  });
}

Lazy Lazy::concat(const std::vector<Lazy>& parts, int axis) {
  if (parts.empty()) fail("concat needs at least one part");
  return derive("concat", parts, Typing::Common,
                [=](Inputs x) { return infer::concat(Values(x.begin(), x.end()), axis); });
}

}  // namespace infer
