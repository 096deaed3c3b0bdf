#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace infer {

/// A device that a back end has found.
struct DeviceInfo {
  std::string key;  ///< The back end and the device's number in it, such as "cuda:1"; or "cpu".
  std::string name;
  std::string vendor;
  bool is_gpu = false;  ///< False for an OpenCL device that is really the CPU.
  std::size_t memory_bytes = 0;
};

struct BackendInfo {
  std::string name;
  std::vector<DeviceInfo> devices;
  std::string problem;  ///< Why there is no device, if there is none.
};

}  // namespace infer
