#pragma once

#include <cudnn.h>

#include "backends/cuda/calls.h"

namespace infer::cuda {

/// Convolutions and attention by cuDNN's graphs, each with the first engine of its heuristic that
/// repeats its results and drops no precision. The device's context must be current.
class CudnnGraphs {
 public:
  explicit CudnnGraphs(Workplace workplace);
  CudnnGraphs(const CudnnGraphs&) = delete;
  CudnnGraphs& operator=(const CudnnGraphs&) = delete;
  ~CudnnGraphs() { cudnnDestroy(handle_); }

  gpu::Routine convolve(const gpu::Convolution& convolution) const;
  gpu::Routine attend(const gpu::PlainAttention& attention) const;

 private:
  Workplace workplace_;
  cudnnHandle_t handle_ = nullptr;
};

}  // namespace infer::cuda
