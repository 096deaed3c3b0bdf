#include "backends/plugin.h"

#include "backends/gpu/gpu_backend.h"
#include "backends/opencl/opencl_driver.h"

extern "C" const infer::Plugin infer_plugin{
    .list = infer::opencl::list_devices, .open = [](int index, const infer::BackendOptions&) {
      return infer::gpu::open_backend(index, false, infer::opencl::open_driver);
    }};
