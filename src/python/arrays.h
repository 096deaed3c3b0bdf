#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

#include "infer/tensor.h"

// Tensors as NumPy arrays and back. This is the only file that uses NumPy's C interface.
namespace infer::python {

namespace nb = nanobind;

/// Call it once, before anything else here.
void import_numpy();

/// The types that NumPy lacks come from the package ml_dtypes. Strings are objects.
nb::object numpy_type(DType dtype);
/// Takes anything that `numpy.dtype` does.
DType dtype_from(nb::handle type);

/// Shares the memory of anything that NumPy or DLPack can view, and keeps it alive. Only strings,
/// types narrower than a byte, and misaligned or byte-swapped elements are copied.
Tensor tensor_from_array(nb::handle object);
/// As above, but never a copy, so that writing to the tensor changes the array.
Tensor tensor_to_write(nb::handle object);
/// Plain Python numbers or strings, perhaps in nested lists, which take the type that is wanted
/// unless they would lose their fractions.
Tensor tensor_from_literal(nb::handle object, DType wanted);

/// Shares the tensor's memory, unless it holds strings.
nb::object array_from(const Tensor& tensor, bool is_writable);

/// Bytes that are not UTF-8 survive the round trip, as lone surrogates.
nb::str text_from(std::string_view bytes);
std::string bytes_from(nb::handle text);

}  // namespace infer::python
