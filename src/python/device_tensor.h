#pragma once

#include "infer/tensor.h"

namespace infer::python {

/// How Python holds a tensor that is on a device, where no array can view it.
struct DeviceTensor {
  Tensor tensor;
};

}  // namespace infer::python
