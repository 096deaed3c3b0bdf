#include "infer/lazy.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "gil.h"
#include "named_values.h"

namespace infer::python {
namespace {

using nb::literals::operator""_a;
using Class = nb::class_<Lazy>;
using Axes = std::optional<std::variant<int, std::vector<int>>>;

/// Arrays keep their types. Python's own numbers, and lists of them, adapt to other operands.
Lazy to_lazy(nb::handle object) {
  if (nb::isinstance<Lazy>(object)) return nb::cast<Lazy>(object);
  if (nb::isinstance<Port>(object)) return Lazy::input(nb::cast<Port>(object));
  const Tensor values = tensor_from_array(object);
  return nb::hasattr(object, "dtype") ? Lazy(values) : Lazy::numbers(values);
}

LazyOutputs to_lazies(const Values& objects) {
  LazyOutputs named;
  for (const auto [name, object] : objects) named.emplace_back(bytes_from(name), to_lazy(object));
  return named;
}

Values evaluate_all(const Values& objects) {
  const LazyOutputs outputs = to_lazies(objects);
  const NamedTensors tensors = [&] {
    const Unlocked unlocked;
    return evaluate(outputs);
  }();
  Values arrays;
  for (const auto& [name, tensor] : tensors) arrays[text_from(name)] = to_python(tensor);
  return arrays;
}

nb::typed<nb::object, nb::any> evaluate_one(const Lazy& value) {
  Values one;
  one["result"] = value;
  return nb::object(evaluate_all(one)["result"]);
}

LazyPorts call_model(const Model& model, const std::optional<Values>& inputs) {
  const LazyOutputs given = to_lazies(inputs.value_or(Values()));
  return call(model, {given.begin(), given.end()});
}

template <class Function>
void def_binary(Class& type, const char* name, Function function, const char* reflected = nullptr) {
  type.def(
      name, [=](const Lazy& a, nb::handle b) { return std::invoke(function, a, to_lazy(b)); },
      "other"_a);
  if (!reflected) return;
  type.def(
      reflected, [=](const Lazy& b, nb::handle a) { return std::invoke(function, to_lazy(a), b); },
      "other"_a);
}

void def_reduction(Class& type, const char* name, decltype(&Lazy::sum) method) {
  const auto reduce = [=](const Lazy& x, const Axes& axes, bool keeps_axes) {
    if (!axes) return (x.*method)({}, keeps_axes);
    if (const int* axis = std::get_if<int>(&*axes)) return (x.*method)({*axis}, keeps_axes);
    const auto& listed = std::get<std::vector<int>>(*axes);
    return listed.empty() ? x : (x.*method)(listed, keeps_axes);
  };
  type.def(name, reduce, "axis"_a = nb::none(), "keepdims"_a = false);
}

void def_arithmetic(Class& type) {
  using Binary = Lazy (*)(const Lazy&, const Lazy&);
  type.attr("__array_ufunc__") = nb::none();  // So that `array + lazy` is left to this class.
  def_binary<Binary>(type, "__add__", [](auto& a, auto& b) { return a + b; }, "__radd__");
  def_binary<Binary>(type, "__sub__", [](auto& a, auto& b) { return a - b; }, "__rsub__");
  def_binary<Binary>(type, "__mul__", [](auto& a, auto& b) { return a * b; }, "__rmul__");
  def_binary<Binary>(type, "__truediv__", [](auto& a, auto& b) { return a / b; }, "__rtruediv__");
  def_binary<Binary>(type, "__lt__", [](auto& a, auto& b) { return a < b; });
  def_binary<Binary>(type, "__le__", [](auto& a, auto& b) { return a <= b; });
  def_binary<Binary>(type, "__gt__", [](auto& a, auto& b) { return a > b; });
  def_binary<Binary>(type, "__ge__", [](auto& a, auto& b) { return a >= b; });
  def_binary(type, "__pow__", &Lazy::pow, "__rpow__");
  def_binary(type, "__matmul__", &Lazy::matmul, "__rmatmul__");
  def_binary(type, "equal", &Lazy::equal);
  def_binary(type, "minimum", &Lazy::minimum);
  def_binary(type, "maximum", &Lazy::maximum);
  type.def("__neg__", [](const Lazy& x) { return -x; });
  for (const auto& [name, method] : {std::pair{"__abs__", &Lazy::abs},
                                     {"sqrt", &Lazy::sqrt},
                                     {"exp", &Lazy::exp},
                                     {"log", &Lazy::log},
                                     {"tanh", &Lazy::tanh},
                                     {"sigmoid", &Lazy::sigmoid}}) {
    type.def(name, method);
  }
  def_reduction(type, "sum", &Lazy::sum);
  def_reduction(type, "mean", &Lazy::mean);
  def_reduction(type, "min", &Lazy::min);
  def_reduction(type, "max", &Lazy::max);
}

}  // namespace

void bind_lazy(nb::module_& module) {
  Class type(module, "Lazy", "An array that is described, and not yet computed.");
  def_arithmetic(type);
  type.def(
          "__init__", [](Lazy* self, nb::handle value) { new (self) Lazy(to_lazy(value)); },
          "value"_a, "A copy of an array or of numbers, or the input that a `Port` describes.")
      .def("__bool__",
           [](const Lazy&) -> bool {
             throw nb::type_error("a Lazy has no truth until it is evaluated");
           })
      .def(
          "where",
          [](const Lazy& x, nb::handle a, nb::handle b) { return x.where(to_lazy(a), to_lazy(b)); },
          "a"_a, "b"_a)
      .def(
          "astype", [](const Lazy& x, nb::handle dtype) { return x.cast(dtype_from(dtype)); },
          "dtype"_a)
      .def("argmax", &Lazy::argmax, "axis"_a)
      .def("softmax", &Lazy::softmax, "axis"_a)
      .def("reshape", &Lazy::reshape, "shape"_a)
      .def("unsqueeze", &Lazy::unsqueeze, "axis"_a)
      .def("transpose", &Lazy::transpose, "order"_a)
      .def("slice", &Lazy::slice, "axis"_a, "start"_a = 0, "stop"_a = INT64_MAX)
      .def(
          "take",
          [](const Lazy& x, nb::handle indices, int axis) {
            return x.take(to_lazy(indices), axis);
          },
          "indices"_a, "axis"_a)
      .def("resize", &Lazy::resize, "axis"_a, "length"_a)
      .def_static("concat", &Lazy::concat, "parts"_a, "axis"_a)
      .def("evaluate", &evaluate_one, "Computes the array, anew on each call.");

  module.def("call", &call_model, "model"_a, "inputs"_a = nb::none(),
             "The lazy outputs of a model. Its inputs that are not given stay inputs.");
  module.def("gradient", nb::overload_cast<const Lazy&, const std::vector<Lazy>&>(&gradient),
             "of"_a, "with_respect_to"_a, "The gradients of the sum of a lazy value.");
  module.def(
      "make_model", [](const Values& outputs) { return make_model(to_lazies(outputs)); },
      "outputs"_a, "A model with these lazy outputs, and the inputs that they were made from.");
  module.def("evaluate", &evaluate_all, "outputs"_a, "Computes several lazy values in one run.");
}

}  // namespace infer::python
