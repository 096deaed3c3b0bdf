#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "backends/gpu/routines.h"

namespace infer::opencl {

/// `call` is the function that returned the status.
inline void check(cl_int status, std::string_view call) {
  if (status == CL_SUCCESS) return;
  const bool lacks_memory =
      status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
  throw Error(cat(lacks_memory ? "out of memory: " : "", call, " failed with the status ", status),
              lacks_memory ? Error::Kind::OutOfMemory : Error::Kind::Unsupported);
}

/// Empty if CLBlast does not do such products.
gpu::Routine clblast_product(cl_command_queue queue, const gpu::MatrixProduct& product);

}  // namespace infer::opencl
