#pragma once

#include "backends/cuda/calls.h"

namespace infer::cuda {

/// Transfers through pinned memory, so that an upload does not wait for the stream, and a number of
/// downloads wait only once. Its context must be current.
class Staging {
 public:
  explicit Staging(CUstream stream);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging() { cuMemFreeHost(memory_); }

  void write(const void* from, Address to, size_t bytes);
  void read(std::span<const Download> downloads);
  /// Waits for the stream.
  void finish();

 private:
  struct Arrival {
    std::span<const std::byte> staged;
    std::byte* to;
  };

  /// At least one byte, and at most `bytes`.
  std::span<std::byte> take(size_t bytes, std::vector<Arrival>& arrivals);
  void finish(std::vector<Arrival>& arrivals);

  CUstream stream_;
  void* memory_ = nullptr;
  size_t used_ = 0;  // By transfers that may be under way.
};

}  // namespace infer::cuda
