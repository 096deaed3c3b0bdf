#pragma once

#include <cuda.h>

#include <bit>

#include "backends/gpu/routines.h"

namespace infer::cuda {

/// `call` is the function that returned the result.
inline void check(CUresult result, std::string_view call) {
  if (result == CUDA_SUCCESS) return;
  const char* words = nullptr;
  cuGetErrorString(result, &words);
  throw Error(
      cat(call, " failed: ", words ? words : cat("error ", static_cast<int>(result))),
      result == CUDA_ERROR_OUT_OF_MEMORY ? Error::Kind::OutOfMemory : Error::Kind::Unsupported);
}

/// Makes a context current for a scope, and then gives the thread back whichever it had.
class Current {
 public:
  explicit Current(CUcontext context) { check(cuCtxPushCurrent(context), "cuCtxPushCurrent"); }
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current() {
    CUcontext popped = nullptr;
    cuCtxPopCurrent(&popped);
  }
};

/// A buffer is its own address on the device.
inline void* pointer_to(Address address) {
  return static_cast<std::byte*>(address.buffer) + address.offset;
}
inline CUdeviceptr device_address(Address address) {
  return std::bit_cast<CUdeviceptr>(pointer_to(address));
}

/// Where the libraries work. With one stream, they can share one workspace.
struct Workplace {
  static constexpr size_t kWorkspaceBytes = 64 << 20;
  /// What they are promised of every operand's address.
  static constexpr int kAlignment = 16;

  CUstream stream;
  void* workspace;
};

}  // namespace infer::cuda
