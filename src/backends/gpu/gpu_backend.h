#pragma once

#include "backends/gpu/gpu.h"

namespace infer::gpu {

/// The back end that runs generated kernels, and what libraries the driver has.
std::unique_ptr<Backend> make_backend(std::shared_ptr<Gpu> gpu, bool allows_tf32 = false);

/// The same on the process's one `Gpu` of this number, whose driver is opened the first time.
std::unique_ptr<Backend> open_backend(int index, bool allows_tf32,
                                      std::unique_ptr<Driver> (*open_driver)(int));

}  // namespace infer::gpu
