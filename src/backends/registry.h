#pragma once

#include "backends/device.h"
#include "infer/device_info.h"

namespace infer {

/// The CPU, and each plugin. This loads them all.
std::vector<BackendInfo> list_backends();

/// The first device that matches all the keys, as `Device::get` tells. It loads no more plugins
/// than it must, and throws if there is no such device.
DeviceInfo find_device(std::string_view keys);

struct DeviceChoice {
  DeviceInfo device;
  std::string fallback_reason = {};
};

/// The same, but with the CPU in place of an error.
DeviceChoice find_device_or_cpu(std::string_view keys);

/// Only "auto" falls back. Zero threads means the usable cores.
std::unique_ptr<Backend> open_device(std::string_view keys, int threads, bool allows_tf32 = false);

}  // namespace infer
