#pragma once

#include "backends/device.h"

namespace infer {

/// Runs a primitive that the device has no kernel for, on the reference evaluator.
std::unique_ptr<Kernel> make_host_kernel(const Backend& device, const Node& node);

}  // namespace infer
