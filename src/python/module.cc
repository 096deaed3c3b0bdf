#include <array>

#include "arrays.h"
#include "bindings.h"
#include "infer/error.h"

namespace infer::python {
namespace {

void bind_errors(nb::module_& module) {
  // In the order of `Error::Kind`.
  static std::array<PyObject*, 4> classes;
  constexpr std::array<std::pair<const char*, const char*>, 4> kClasses{{
      {"Error", "A file, a model or an input is wrong. It is the base of the other errors."},
      {"UnsupportedError", "The model is valid, but needs something that infer lacks."},
      {"OutOfMemoryError", "The memory limit would be passed."},
      {"CancelledError", "The run was cancelled, or passed its timeout."},
  }};
  const std::string prefix = bytes_from(module.attr("__name__")) + '.';
  for (size_t kind = 0; kind < classes.size(); ++kind) {
    const auto [name, description] = kClasses[kind];
    classes[kind] = PyErr_NewExceptionWithDoc((prefix + name).c_str(), description,
                                              kind == 0 ? PyExc_Exception : classes[0], nullptr);
    if (!classes[kind]) nb::raise_python_error();
    module.attr(name) = nb::handle(classes[kind]);
  }
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      if (PyErr_Occurred()) return;  // What stopped the call, such as KeyboardInterrupt.
      PyErr_SetObject(classes.at(static_cast<size_t>(error.kind())), text_from(error.what()).ptr());
    }
  });
}

void bind_all(nb::module_& module) {
  module.doc() = "The compiled part of the package, which exports all its names.";
  module.attr("__version__") = INFER_VERSION;
  // A model holds its custom operators, whose globals often hold the model. That is no bug.
  nb::set_leak_warnings(false);
  import_numpy();
  bind_errors(module);
  bind_signature(module);
  bind_custom_operator(module);
  bind_model(module);
  bind_context(module);
  bind_compose(module);
  bind_lazy(module);
  bind_device(module);
  bind_reports(module);
}

}  // namespace
}  // namespace infer::python

NB_MODULE(_core, module) { infer::python::bind_all(module); }
