#include "values.h"

#include "device_tensor.h"

namespace infer::python {
namespace {

const Port* item_port(const Port* port, size_t index) {
  return port && index < port->items.size() ? &port->items[index] : nullptr;
}

Tensor to_array(nb::handle object, const Port* port) {
  PyObject* const raw = object.ptr();
  const bool is_literal =
      PyList_Check(raw) || PyTuple_Check(raw) || PyLong_CheckExact(raw) || PyFloat_CheckExact(raw);
  return is_literal && port && !is_container(port->dtype) ? tensor_from_literal(object, port->dtype)
                                                          : tensor_from_array(object);
}

Tensor to_sequence(nb::handle list, const Port* item) {
  std::vector<Tensor> items;
  // Only a port may lead deeper, since a list may hold itself.
  for (const nb::handle object : list) {
    items.push_back(item ? to_tensor(object, item) : tensor_from_array(object));
  }
  return Tensor::sequence(items);
}

/// Converts the items of a container. They may share memory, so their arrays are read-only.
class ItemConverter {
 public:
  nb::object operator()(const Tensor& tensor) {
    if (!is_container(tensor.dtype())) return array_from(tensor, false);
    if (tensor.dtype() == DType::None) return nb::none();
    if (!tensor.is_contiguous()) return (*this)(tensor.contiguous());
    if (tensor.dtype() == DType::Map) return to_dict(tensor.map_keys(), tensor.map_values());
    nb::list list;
    for (const Tensor& item : tensor.items()) list.append((*this)(item));
    return list;
  }

 private:
  static nb::list to_list(const Tensor& vector) {
    return nb::list(array_from(vector, false).attr("tolist")());
  }

  /// A classifier gives a map for each row, all with float32 values and one vector of keys.
  nb::dict to_dict(const Tensor& keys, const Tensor& values) {
    if (keys.data() != keys_.data() || keys.shape() != keys_.shape() ||
        keys.strides() != keys_.strides()) {
      keys_ = keys;
      key_list_ = to_list(keys);
    }
    nb::dict dict;
    auto key = key_list_.begin();
    if (values.dtype() == DType::F32 && values.is_contiguous()) {
      for (const float value : values.values<float>()) dict[*key++] = value;
    } else {
      for (const nb::handle value : to_list(values)) dict[*key++] = value;
    }
    return dict;
  }

  Tensor keys_;
  nb::list key_list_;
};

}  // namespace

Tensor to_tensor(nb::handle object, const Port* port) {
  if (object.is_none()) return Tensor::none();
  if (nb::isinstance<DeviceTensor>(object)) return nb::cast<DeviceTensor>(object).tensor;
  if (nb::isinstance<nb::dict>(object)) {
    const auto dict = nb::borrow<nb::dict>(object);
    return Tensor::map(to_array(dict.keys(), item_port(port, 0)),
                       to_array(dict.values(), item_port(port, 1)));
  }
  const bool is_list = nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object);
  if (is_list && (!port || port->dtype == DType::Sequence)) {
    return to_sequence(object, item_port(port, 0));
  }
  return to_array(object, port);
}

nb::object to_python(const Tensor& tensor) {
  if (tensor.is_on_device()) return nb::cast(DeviceTensor{tensor});
  return is_container(tensor.dtype()) ? ItemConverter()(tensor) : array_from(tensor, true);
}

}  // namespace infer::python
