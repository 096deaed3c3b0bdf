#pragma once

#include "arrays.h"
#include "infer/signature.h"

// Any value of a model as a Python object and back: an array, a list, a dict or None.
namespace infer::python {

/// The port, if there is one, tells a sequence from a literal array, and gives literals their type.
Tensor to_tensor(nb::handle object, const Port* port);

nb::object to_python(const Tensor& tensor);

}  // namespace infer::python
