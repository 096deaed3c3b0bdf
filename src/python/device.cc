#include "infer/device.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "device_tensor.h"
#include "gil.h"
#include "named_values.h"

namespace infer::python {
namespace {

using nb::literals::operator""_a;
using WithoutGil = nb::call_guard<Unlocked>;
using Facts = std::map<std::string, std::pair<nb::object, Shape>>;

template <class Work>
auto without_gil(const Work& work) {
  const Unlocked unlocked;
  return work();
}

/// Plain numbers, alone or in lists, take this type.
Tensor tensor_of(nb::handle object, DType for_literals) {
  const Port port{.dtype = for_literals};
  return to_tensor(object, &port);
}

NamedTensors tensors_of(const nb::dict& objects) {
  return convert_all(objects, "the value of", [](const std::string&, nb::handle object) {
    return tensor_of(object, DType::F32);
  });
}

DeviceTensor empty(const Device& device, const Shape& shape, nb::handle type) {
  const DType dtype = dtype_from(type);
  return {without_gil([&] { return device.empty(dtype, shape); })};
}

DeviceTensor filled(const Device& device, const Shape& shape, nb::handle value, nb::handle type) {
  const DType dtype = dtype_from(type);
  const Tensor one = tensor_of(value, dtype).cast(dtype);
  return {without_gil([&] { return device.filled(shape, one); })};
}

DeviceTensor upload(const Device& device, nb::handle array) {
  const Tensor tensor = tensor_of(array, DType::F32);
  return {without_gil([&] { return device.upload(tensor); })};
}

nb::object read(const Device& device, const DeviceTensor& source, std::optional<std::int64_t> first,
                std::optional<std::int64_t> count) {
  const Tensor& tensor = source.tensor;
  return to_python(without_gil([&] {
    if (!first && !count) return device.read(tensor);
    const std::int64_t rest =
        tensor.size() - std::clamp<std::int64_t>(first.value_or(0), 0, tensor.size());
    return device.read(tensor, first.value_or(0), count.value_or(rest));
  }));
}

void write(const Device& device, const DeviceTensor& target, nb::handle values,
           std::int64_t first) {
  const Tensor tensor = tensor_of(values, target.tensor.dtype());
  without_gil([&] { device.write(target.tensor, tensor, first); });
}

Loan borrow(const Device& device, const nb::args& arrays) {
  std::vector<Tensor> tensors;
  for (const nb::handle array : arrays) tensors.push_back(tensor_to_write(array));
  return without_gil([&] { return device.borrow(tensors); });
}

bool accepts(const Device& device, std::string_view node, const Facts& inputs,
             const std::optional<Values>& constants) {
  std::map<std::string, TensorFacts> facts;
  for (const auto& [name, both] : inputs) facts[name] = {dtype_from(both.first), both.second};
  const NamedTensors known = constants ? tensors_of(*constants) : NamedTensors();
  return without_gil([&] { return device.accepts(node, facts, known); });
}

void bind_descriptions(nb::module_& module) {
  nb::class_<DeviceInfo>(module, "DeviceInfo")
      .def_ro("key", &DeviceInfo::key)
      .def_ro("name", &DeviceInfo::name)
      .def_ro("vendor", &DeviceInfo::vendor)
      .def_ro("is_gpu", &DeviceInfo::is_gpu)
      .def_ro("memory_bytes", &DeviceInfo::memory_bytes);
  nb::class_<BackendInfo>(module, "BackendInfo")
      .def_ro("name", &BackendInfo::name)
      .def_ro("devices", &BackendInfo::devices)
      .def_ro("problem", &BackendInfo::problem);
  nb::class_<DeviceUsage>(module, "DeviceUsage")
      .def_ro("buffers", &DeviceUsage::buffers)
      .def_ro("bytes", &DeviceUsage::bytes)
      .def_ro("reserved_bytes", &DeviceUsage::reserved_bytes);
  module.def("list_devices", &list_devices, WithoutGil(),
             "The CPU and every plugin, each with its devices or the reason why it has none.");
}

void bind_what_devices_make(nb::module_& module) {
  nb::class_<DeviceTensor>(module, "DeviceTensor", "A tensor that only its device can read.")
      .def_prop_ro("dtype",
                   [](const DeviceTensor& self) { return numpy_type(self.tensor.dtype()); })
      .def_prop_ro(
          "shape",
          [](const DeviceTensor& self) { return nb::tuple(nb::cast(self.tensor.shape())); })
      .def("__repr__", [](const DeviceTensor& self) {
        return "<DeviceTensor " + std::string(name_of(self.tensor.dtype())) + ' ' +
               to_string(self.tensor.shape()) + '>';
      });

  nb::class_<Loan>(module, "Loan", "For `with`: it gives the copies, and returns them at the end.")
      .def("__enter__",
           [](const Loan& loan) {
             std::vector<DeviceTensor> copies;
             for (const Tensor& copy : loan.tensors()) copies.push_back({copy});
             return copies;
           })
      .def(
          "__exit__", [](Loan& loan, const nb::args&) { loan.end(); },
          nb::sig("def __exit__(self, *exception: object) -> None"));

  nb::class_<FusedFunction>(module, "FusedFunction", "An expression that is one kernel.")
      .def_prop_ro("variables", &FusedFunction::variables)
      .def_prop_ro("model", &FusedFunction::model, nb::rv_policy::copy)
      .def(
          "__call__",
          [](const FusedFunction& function, const nb::kwargs& arguments) {
            const NamedTensors tensors = tensors_of(arguments);
            return DeviceTensor{without_gil([&] { return function(tensors); })};
          },
          nb::sig("def __call__(self, **arguments: object) -> DeviceTensor"));
}

}  // namespace

void bind_device(nb::module_& module) {
  bind_descriptions(module);
  bind_what_devices_make(module);
  nb::class_<Device>(module, "Device", "A place where models run and tensors live.")
      .def_static("get", &Device::get, "keys"_a, WithoutGil(),
                  "The first device that matches all the keys. Raises if there is none.")
      .def_static("find", &Device::find, "keys"_a, WithoutGil(), "As `get`, or else the CPU.")
      .def_prop_ro("info", &Device::info)
      .def_prop_ro("key", &Device::key)
      .def_prop_ro("fallback_reason", &Device::fallback_reason)
      .def("empty", &empty, "shape"_a, "dtype"_a = "float32")
      .def("filled", &filled, "shape"_a, "value"_a, "dtype"_a = "float32")
      .def("upload", &upload, "array"_a)
      .def(
          "free", [](const Device& self, const DeviceTensor& x) { self.free(x.tensor); },
          "tensor"_a, WithoutGil())
      .def(
          "holds",
          [](const Device& self, nb::handle x) { return self.holds(tensor_of(x, DType::F32)); },
          "tensor"_a)
      .def("read", &read, "tensor"_a, "first"_a = nb::none(), "count"_a = nb::none(),
           "A copy as an array: of all of it, or of a range of its elements.")
      .def("write", &write, "tensor"_a, "values"_a, "first"_a = 0)
      .def("usage", &Device::usage, WithoutGil())
      .def("dispose", &Device::dispose, WithoutGil(), "Frees all its tensors.")
      .def("borrow", &borrow, nb::sig("def borrow(self, *arrays: object) -> Loan"),
           "Puts copies of arrays here, for the length of a `with` block.")
      .def("accepts", &accepts, "node"_a, "inputs"_a, "constants"_a = nb::none(),
           "Whether it has kernels for an ONNX node, on inputs of these dtypes and shapes.")
      .def("compile", &Device::compile, "expression"_a, WithoutGil(),
           "Makes one kernel of an element-wise expression.")
      .def("__repr__", [](const Device& self) { return "<Device " + self.key() + '>'; });
}

}  // namespace infer::python
