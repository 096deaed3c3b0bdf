#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "infer/tensor.h"

namespace infer {

static_assert(std::endian::native == std::endian::little, "files are read straight into tensors");

/// The memory of a contiguous tensor whose elements are plain.
inline std::span<std::uint8_t> bytes_of(const Tensor& tensor) {
  return {static_cast<std::uint8_t*>(tensor.mutable_data()), tensor.byte_size()};
}

/// A file may spell true as any byte but zero, and a C++ bool may not.
inline void normalize_bools(const Tensor& tensor) {
  if (tensor.dtype() != DType::Bool) return;
  for (std::uint8_t& byte : bytes_of(tensor)) byte = byte != 0 ? 1 : 0;
}

}  // namespace infer
