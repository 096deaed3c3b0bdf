#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "infer/tensor.h"

// NumPy's file for one array.
namespace infer {

/// Fills a buffer with a stream's next bytes, or throws.
using ReadNext = std::function<void(void* buffer, std::uint64_t length)>;

/// Decodes a stream that is `size` bytes long.
Tensor decode_npy(std::uint64_t size, const ReadNext& read_next);

/// A .npy file in two pieces, so that the elements need not be copied.
struct EncodedNpy {
  std::string header;
  Tensor body;  ///< Contiguous, with plain elements.
};

EncodedNpy encode_npy(const Tensor& tensor);

/// `dtype` if NumPy has it, else the one of NumPy's that is written in its place, without loss.
DType npy_dtype(DType dtype);

Tensor read_npy(const std::filesystem::path& path);
/// Replaces the file only once the new one is whole.
void write_npy(const std::filesystem::path& path, const Tensor& tensor);

}  // namespace infer
