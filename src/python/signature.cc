#include "infer/signature.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "bindings.h"

namespace infer::python {
namespace {

using nb::literals::operator""_a;

/// A size, a name, or None.
using Axis = std::optional<std::variant<std::int64_t, std::string>>;
using Axes = std::optional<std::vector<Axis>>;

Axes axes_of(const Port& port) {
  if (!port.shape) return std::nullopt;
  std::vector<Axis> axes;
  for (const auto& [size, name] : *port.shape) {
    axes.push_back(size ? Axis(*size) : name.empty() ? Axis() : Axis(name));
  }
  return axes;
}

std::optional<std::vector<Dimension>> shape_from(const Axes& axes) {
  if (!axes) return std::nullopt;
  std::vector<Dimension> shape;
  for (const Axis& axis : *axes) {
    Dimension& dimension = shape.emplace_back();
    if (const auto* size = axis ? std::get_if<std::int64_t>(&*axis) : nullptr) {
      dimension.size = *size;
    }
    if (const auto* text = axis ? std::get_if<std::string>(&*axis) : nullptr) {
      dimension.name = *text;
    }
  }
  return shape;
}

void construct(Port* self, std::string name, nb::handle dtype, const Axes& axes) {
  new (self) Port{std::move(name), dtype_from(dtype), shape_from(axes)};
}

using Pickled = std::tuple<nb::str, int, Axes, bool, bool, std::vector<Port>, bool>;

Pickled pickled(const Port& port) {
  return {text_from(port.name), static_cast<int>(port.dtype),
          axes_of(port),        port.has_default,
          port.is_optional,     port.items,
          port.is_type_open};
}

void unpickle(Port* self, const Pickled& parts) {
  const auto& [name, dtype, axes, has_default, is_optional, items, is_type_open] = parts;
  new (self) Port{bytes_from(name), static_cast<DType>(dtype),
                  shape_from(axes), has_default,
                  is_optional,      items,
                  is_type_open};
}

}  // namespace

void bind_signature(nb::module_& module) {
  nb::class_<Port>(module, "Port", "An input or output as a model declares it.")
      .def("__init__", &construct, "name"_a, "dtype"_a, "shape"_a = nb::none())
      .def_prop_ro("name", [](const Port& port) { return text_from(port.name); })
      .def_prop_ro(
          "dtype",
          [](const Port& port) {
            return is_container(port.dtype) || port.is_type_open ? nb::none()
                                                                 : numpy_type(port.dtype);
          },
          nb::sig("def dtype(self) -> numpy.dtype[typing.Any] | None"),
          "NumPy's type, or None for a sequence, a map or an open type.")
      .def_prop_ro("type", declared_type, "Such as 'sequence of map from int64 to float32'.")
      .def_prop_ro("shape", axes_of, "A size, a name or None for each axis; None for any rank.")
      .def_ro("has_default", &Port::has_default)
      .def_ro("is_optional", &Port::is_optional)
      .def_ro("items", &Port::items, nb::rv_policy::copy,
              "What a sequence holds; or a map's keys, and its values.")
      .def("__getstate__", &pickled)
      .def("__setstate__", &unpickle)
      .def("__repr__", [](const Port& port) {
        return text_from("<Port " + port.name + ": " + declared_type(port) + ", " +
                         declared_shape(port) + ">");
      });

  nb::class_<Metadata>(module, "Metadata", "What a model's file says of itself.")
      .def_ro("name", &Metadata::name)
      .def_ro("description", &Metadata::description)
      .def_ro("graph_description", &Metadata::graph_description)
      .def_ro("domain", &Metadata::domain)
      .def_ro("producer", &Metadata::producer)
      .def_ro("producer_version", &Metadata::producer_version)
      .def_ro("model_version", &Metadata::model_version)
      .def_ro("ir_version", &Metadata::ir_version)
      .def_ro("opsets", &Metadata::opsets)
      .def_ro("properties", &Metadata::properties)
      .def_ro("operator_counts", &Metadata::operator_counts)
      .def_ro("weight_bytes", &Metadata::weight_bytes);
}

}  // namespace infer::python
