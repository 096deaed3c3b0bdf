#include "infer/custom_operator.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <nanobind/typing.h>

#include "bindings.h"
#include "gil.h"
#include "infer/error.h"
#include "values.h"

namespace infer::python {
namespace {

using nb::literals::operator""_a;

nb::object attribute_value(const CustomAttribute& attribute) {
  const auto convert = []<class T>(const T& value) {
    if constexpr (std::is_same_v<T, Tensor>) {
      return to_python(value.clone());
    } else {
      return nb::cast(value);
    }
  };
  return std::visit(convert, attribute);
}

/// The inputs are copied, since nothing stops a function from keeping its arguments.
std::vector<Tensor> call(nb::handle function, std::span<const Tensor> inputs,
                         const CustomAttributes& attributes) {
  nb::list arguments;
  for (const Tensor& input : inputs) arguments.append(to_python(input.clone()));
  nb::dict keywords;
  for (const auto& [name, attribute] : attributes) {
    keywords[text_from(name)] = attribute_value(attribute);
  }
  const nb::object result = function(*arguments, **keywords);
  if (!nb::isinstance<nb::tuple>(result)) return {to_tensor(result, nullptr)};
  std::vector<Tensor> outputs;
  for (const nb::handle output : result) outputs.push_back(to_tensor(output, nullptr));
  return outputs;
}

/// The engine calls, copies and destroys it without the GIL.
struct PythonFunction {
  std::shared_ptr<PyObject> function;

  std::vector<Tensor> operator()(std::span<const Tensor> inputs,
                                 const CustomAttributes& attributes) const {
    const nb::gil_scoped_acquire lock;
    try {
      return call(function.get(), inputs, attributes);
    } catch (nb::python_error& error) {
      if (error.matches(PyExc_Exception)) throw Error(error.what());
      error.restore();  // Ctrl-C and `sys.exit` reach the caller as they are.
      throw Error("the call was stopped", Error::Kind::Cancelled);
    }
  }
};

using Callable = nb::typed<nb::callable, nb::ellipsis, nb::any>;

void construct(CustomOperator* self, std::string domain, std::string name, Callable compute,
               std::vector<Port> inputs, std::vector<Port> outputs) {
  new (self)
      CustomOperator{std::move(domain), std::move(name), PythonFunction{share(std::move(compute))},
                     std::move(inputs), std::move(outputs)};
}

using Pickled =
    std::tuple<std::string, std::string, Callable, std::vector<Port>, std::vector<Port>>;

Pickled pickled(const CustomOperator& self) {
  PyObject* const function = self.compute.target<PythonFunction>()->function.get();
  return {self.domain, self.name, nb::borrow<Callable>(function), self.inputs, self.outputs};
}

void unpickle(CustomOperator* self, const Pickled& parts) {
  std::apply(std::bind_front(construct, self), parts);
}

}  // namespace

void bind_custom_operator(nb::module_& module) {
  nb::class_<CustomOperator>(module, "CustomOperator",
                             "An operator that `compute(*inputs, **attributes)` computes.")
      .def("__init__", &construct, "domain"_a, "name"_a, "compute"_a, nb::kw_only(),
           "inputs"_a = nb::tuple(), "outputs"_a = nb::tuple())
      .def_ro("domain", &CustomOperator::domain)
      .def_ro("name", &CustomOperator::name)
      .def("__getstate__", &pickled)
      .def("__setstate__", &unpickle);
}

}  // namespace infer::python
