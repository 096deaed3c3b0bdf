#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

#include <array>

#include "dlpack.h"
#include "infer/error.h"

namespace infer::python {
namespace {

constexpr int kArrayTypes = static_cast<int>(DType::String) + 1;

nb::object own(PyObject* result) {
  if (!result) nb::raise_python_error();
  return nb::steal(result);
}

PyArrayObject* as_array(nb::handle object) {
  return reinterpret_cast<PyArrayObject*>(object.ptr());
}

/// A new reference, as NumPy's constructors take them.
PyArray_Descr* new_descriptor(DType dtype) {
  return reinterpret_cast<PyArray_Descr*>(numpy_type(dtype).release().ptr());
}

/// Another library's tensor as a NumPy array over the same memory. Anything else stays as it is.
nb::object through_dlpack(nb::handle object, bool is_to_write) {
  if (!PyArray_Check(object.ptr())) {
    if (const auto view = view_through_dlpack(object, is_to_write)) {
      return array_from(*view, is_to_write);
    }
  }
  return nb::borrow(object);
}

nb::object as_any_array(nb::handle object, PyArray_Descr* type = nullptr) {
  constexpr int kFlags = NPY_ARRAY_ALIGNED | NPY_ARRAY_NOTSWAPPED | NPY_ARRAY_FORCECAST;
  return own(PyArray_CheckFromAny(object.ptr(), type, 0, 0, kFlags, nullptr));
}

bool is_narrow_integer(DType dtype) {
  return dtype == DType::I2 || dtype == DType::I4 || dtype == DType::U2 || dtype == DType::U4;
}

bool is_in_numpy(DType dtype) {
  return !is_narrow_integer(dtype) && !(is_float(dtype) && dtype < DType::F16);
}

DType dtype_of(PyArray_Descr* type) {
  const nb::handle handle(reinterpret_cast<PyObject*>(type));
  if (PyTypeNum_ISSTRING(type->type_num) || type->type_num == NPY_OBJECT || type->kind == 'T') {
    return DType::String;
  }
  // Asking for a type's name takes longer than running a small model.
  for (const DType common :
       {DType::F32, DType::I64, DType::I32, DType::F64, DType::Bool, DType::U8, DType::F16,
        DType::I8, DType::I16, DType::U16, DType::U32, DType::U64}) {
    if (numpy_type(common).is(handle)) return common;
  }
  const std::string name = bytes_from(handle.attr("name"));
  for (int number = 0; number < kArrayTypes; ++number) {
    if (name_of(static_cast<DType>(number)) == name) return static_cast<DType>(number);
  }
  throw Error("arrays of " + name + " are not supported", Error::Kind::Unsupported);
}

Shape shape_of(PyArrayObject* array) {
  return {PyArray_DIMS(array), PyArray_DIMS(array) + PyArray_NDIM(array)};
}

Tensor borrow(nb::object object, DType dtype) {
  PyArrayObject* const array = as_array(object);
  Shape strides(PyArray_STRIDES(array), PyArray_STRIDES(array) + PyArray_NDIM(array));
  for (std::int64_t& stride : strides) stride /= PyArray_ITEMSIZE(array);
  return Tensor::borrow(PyArray_DATA(array), dtype, shape_of(array), std::move(strides),
                        [owner = object.release()] {
                          const nb::gil_scoped_acquire lock;
                          owner.dec_ref();
                        });
}

Tensor copy_strings(nb::handle array) {
  const nb::object objects =
      own(PyArray_CastToType(as_array(array), new_descriptor(DType::String), 0));
  Tensor tensor = Tensor::uninitialized(DType::String, shape_of(as_array(objects)));
  auto* const* element = static_cast<PyObject**>(PyArray_DATA(as_array(objects)));
  for (std::string& text : tensor.mutable_values<std::string>()) text = bytes_from(*element++);
  return tensor;
}

nb::object new_array(const Tensor& tensor, const npy_intp* strides, void* data, int flags) {
  const std::vector<npy_intp> shape(tensor.shape().begin(), tensor.shape().end());
  return own(PyArray_NewFromDescr(&PyArray_Type, new_descriptor(tensor.dtype()), tensor.rank(),
                                  shape.data(), strides, data, flags, nullptr));
}

}  // namespace

void import_numpy() {
  if (_import_array() < 0) nb::raise_python_error();
}

nb::object numpy_type(DType dtype) {
  static std::array<nb::handle, kArrayTypes> known;
  nb::handle& type = known.at(static_cast<int>(dtype));
  if (!type) {
    if (!is_in_numpy(dtype)) nb::module_::import_("ml_dtypes");
    const nb::str name = text_from(dtype == DType::String ? "object" : name_of(dtype));
    type = nb::module_::import_("numpy").attr("dtype")(name).release();
  }
  return nb::borrow(type);
}

DType dtype_from(nb::handle type) {
  return dtype_of(
      reinterpret_cast<PyArray_Descr*>(nb::module_::import_("numpy").attr("dtype")(type).ptr()));
}

Tensor tensor_from_array(nb::handle object) {
  nb::object array = as_any_array(through_dlpack(object, false));
  const DType dtype = dtype_of(PyArray_DESCR(as_array(array)));
  if (dtype == DType::String) return copy_strings(array);
  // ml_dtypes leaves the spare bits of a byte undefined, where infer extends the sign.
  if (is_narrow_integer(dtype)) array = as_any_array(array, new_descriptor(DType::I8));
  return borrow(std::move(array), dtype);
}

Tensor tensor_to_write(nb::handle object) {
  nb::object array = through_dlpack(object, true);
  if (!PyArray_Check(array.ptr()) || !PyArray_ISBEHAVED(as_array(array))) {
    throw Error(
        "it must be a writable, aligned NumPy array or DLPack tensor, in host memory and in this "
        "machine's byte order");
  }
  const DType dtype = dtype_of(PyArray_DESCR(as_array(array)));
  if (dtype == DType::String) throw Error("strings cannot be written in place");
  return borrow(std::move(array), dtype);
}

Tensor tensor_from_literal(nb::handle object, DType wanted) {
  if (wanted == DType::String) return copy_strings(as_any_array(object, new_descriptor(wanted)));
  Tensor natural = tensor_from_array(object);
  const DType found = natural.dtype();
  const bool converts = natural.size() == 0 || (is_float(wanted) && found != DType::String) ||
                        (is_integer(wanted) && is_integer(found));
  return converts ? tensor_from_array(as_any_array(object, new_descriptor(wanted))) : natural;
}

nb::object array_from(const Tensor& tensor, bool is_writable) {
  if (tensor.dtype() == DType::String) {
    const Tensor dense = tensor.contiguous();
    nb::object array = new_array(dense, nullptr, nullptr, 0);
    auto** element = static_cast<PyObject**>(PyArray_DATA(as_array(array)));
    for (const std::string& text : dense.values<std::string>()) {
      Py_XDECREF(std::exchange(*element++, text_from(text).release().ptr()));
    }
    return array;
  }
  std::vector<npy_intp> strides(tensor.strides().begin(), tensor.strides().end());
  for (npy_intp& stride : strides) stride *= static_cast<npy_intp>(size_of(tensor.dtype()));
  if (tensor.size() == 0) return new_array(tensor, nullptr, nullptr, 0);
  nb::object array = new_array(tensor, strides.data(), tensor.mutable_data(),
                               is_writable ? NPY_ARRAY_WRITEABLE : 0);
  using Memory = std::shared_ptr<void>;
  nb::capsule owner(new Memory(tensor.shared_data()),
                    [](void* memory) noexcept { delete static_cast<Memory*>(memory); });
  if (PyArray_SetBaseObject(as_array(array), owner.release().ptr()) < 0) nb::raise_python_error();
  return array;
}

nb::str text_from(std::string_view bytes) {
  const auto size = static_cast<Py_ssize_t>(bytes.size());
  return nb::steal<nb::str>(
      own(PyUnicode_DecodeUTF8(std::data(bytes), size, "surrogateescape")).release());
}

std::string bytes_from(nb::handle text) {
  if (!text) throw Error("a string is needed, not None");
  if (nb::isinstance<nb::str>(text)) {
    return bytes_from(own(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")));
  }
  if (!nb::isinstance<nb::bytes>(text)) {
    throw Error(std::string("a string is needed, not ") + nb::inst_name(text).c_str());
  }
  const auto bytes = nb::borrow<nb::bytes>(text);
  return {bytes.c_str(), bytes.size()};
}

}  // namespace infer::python
