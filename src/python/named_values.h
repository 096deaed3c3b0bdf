#pragma once

#include <nanobind/typing.h>

#include <unordered_map>

#include "infer/error.h"
#include "infer/model.h"
#include "values.h"

namespace infer::python {

/// Inputs or outputs by name, as the type stubs describe them.
using Values = nb::typed<nb::dict, nb::str, nb::any>;

/// Converts each value of a dict. What goes wrong is reported under the value's name.
template <class Convert>
NamedTensors convert_all(const nb::dict& objects, const char* kind, const Convert& convert) {
  std::vector<NamedTensors::Entry> tensors;
  tensors.reserve(objects.size());
  for (const auto [key, object] : objects) {
    auto& [name, tensor] = tensors.emplace_back(bytes_from(key), Tensor());
    const auto place = [&] { return std::string(kind) + " \"" + name + "\": "; };
    try {
      tensor = convert(name, object);
    } catch (const Error& error) {
      throw Error(place() + error.what(), error.kind());
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
      throw Error(place() + bytes_from(nb::str(error.value())));
    }
  }
  return NamedTensors(std::move(tensors));
}

/// Turns dicts into the inputs of a model, which must outlive it.
class InputConverter {
 public:
  explicit InputConverter(const Model& model) {
    for (const Port& port : model.inputs()) ports_.emplace(port.name, &port);
  }

  NamedTensors operator()(const nb::dict& inputs) const {
    return convert_all(inputs, "input", [&](const std::string& name, nb::handle object) {
      const auto port = ports_.find(name);
      return to_tensor(object, port == ports_.end() ? nullptr : port->second);
    });
  }

 private:
  std::unordered_map<std::string_view, const Port*> ports_;
};

}  // namespace infer::python
