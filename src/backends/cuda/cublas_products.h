#pragma once

#include <cublasLt.h>

#include "backends/cuda/calls.h"

namespace infer::cuda {

/// Matrix products by cuBLASLt, each with the algorithm that its heuristic names first. The
/// device's context must be current.
class CublasProducts {
 public:
  explicit CublasProducts(Workplace workplace);
  CublasProducts(const CublasProducts&) = delete;
  CublasProducts& operator=(const CublasProducts&) = delete;
  ~CublasProducts() { cublasLtDestroy(handle_); }

  gpu::Routine multiply(const gpu::MatrixProduct& product) const;

 private:
  Workplace workplace_;
  cublasLtHandle_t handle_ = nullptr;
};

}  // namespace infer::cuda
