#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "infer/tensor.h"

namespace infer::python {

/// A view of the memory of a tensor from PyTorch, JAX or the like, which it keeps alive. There is
/// none if the object does not give host memory through DLPack, in a type that infer has.
std::optional<Tensor> view_through_dlpack(nanobind::handle object, bool is_to_write);

}  // namespace infer::python
