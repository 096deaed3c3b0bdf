#pragma once

#include "backends/gpu/driver.h"
#include "infer/device_info.h"

namespace infer::opencl {

/// Of all platforms, with the GPUs first. Throws if there is none.
std::vector<DeviceInfo> list_devices();

std::unique_ptr<gpu::Driver> open_driver(int index);

}  // namespace infer::opencl
