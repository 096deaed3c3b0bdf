#pragma once

#include <nanobind/nanobind.h>

// Each of these is a file, and adds its part of the module.
namespace infer::python {

void bind_signature(nanobind::module_& module);
void bind_custom_operator(nanobind::module_& module);
void bind_model(nanobind::module_& module);
void bind_context(nanobind::module_& module);
void bind_compose(nanobind::module_& module);
void bind_lazy(nanobind::module_& module);
void bind_device(nanobind::module_& module);
void bind_reports(nanobind::module_& module);

}  // namespace infer::python
