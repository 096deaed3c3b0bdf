#include "infer/custom_operator.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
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

/// The engine calls, copies and destroys the result without the GIL.
CustomOperator::Function wrap(nb::callable function) {
  const std::shared_ptr<PyObject> shared(function.release().ptr(), [](PyObject* object) {
    const nb::gil_scoped_acquire lock;
    Py_DECREF(object);
  });
  return [shared](std::span<const Tensor> inputs, const CustomAttributes& attributes) {
    const nb::gil_scoped_acquire lock;
    try {
      return call(shared.get(), inputs, attributes);
    } catch (const nb::python_error& error) {
      throw Error(error.what(), error.matches(PyExc_KeyboardInterrupt) ? Error::Kind::Cancelled
                                                                       : Error::Kind::Invalid);
    }
  };
}

CustomOperator make_operator(std::string domain, std::string name, nb::callable compute,
                             std::vector<Port> inputs, std::vector<Port> outputs) {
  return {std::move(domain), std::move(name), wrap(std::move(compute)), std::move(inputs),
          std::move(outputs)};
}

}  // namespace

void bind_custom_operator(nb::module_& module) {
  nb::class_<CustomOperator>(module, "CustomOperator",
                             "An operator that `compute(*inputs, **attributes)` computes.")
      .def(nb::new_(&make_operator), "domain"_a, "name"_a, "compute"_a, nb::kw_only(),
           "inputs"_a = nb::tuple(), "outputs"_a = nb::tuple())
      .def_ro("domain", &CustomOperator::domain)
      .def_ro("name", &CustomOperator::name);
}

}  // namespace infer::python
