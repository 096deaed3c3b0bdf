#pragma once

#include "backends/device.h"

namespace infer::cpu {

std::unique_ptr<Device> make_device(int threads);

}  // namespace infer::cpu
