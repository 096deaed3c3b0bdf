#pragma once

#include "backends/device.h"

namespace infer {

/// Throws, naming the choices, if there is no such device. Zero threads means the usable cores.
std::unique_ptr<Backend> open_device(std::string_view name, int threads);

}  // namespace infer
