#include "backends/plugin.h"

#include "backends/cuda/cuda_driver.h"
#include "backends/gpu/gpu_backend.h"

extern "C" const infer::Plugin infer_plugin{
    .list = infer::cuda::list_devices, .open = [](int index, const infer::BackendOptions& options) {
      return infer::gpu::open_backend(index, options.allows_tf32, infer::cuda::open_driver);
    }};
