#pragma once

#include <array>
#include <string>

#include "core/error.h"

// From a dtype to the C++ type that a loop is compiled for.
namespace infer {

/// Stands for any element of this size, whatever its type.
template <size_t kBytes>
using Bytes = std::array<unsigned char, kBytes>;

/// Calls `work(T{})`, where `T` is a type that can be copied in place of `dtype`.
template <class Work>
void with_copyable_type(DType dtype, const Work& work) {
  if (dtype == DType::String) return work(std::string{});
  if (is_container(dtype)) return work(Tensor{});
  switch (size_of(dtype)) {
    case 1: return work(Bytes<1>{});
    case 2: return work(Bytes<2>{});
    case 4: return work(Bytes<4>{});
    default: return work(Bytes<8>{});
  }
}

/// The narrowest of float32, float64, int32, int64 and uint64 that holds every value of `dtype`.
inline DType machine_type(DType dtype) {
  if (!is_plain(dtype)) fail("a number is needed, not a ", dtype);
  if (is_float(dtype)) return dtype == DType::F64 ? dtype : DType::F32;
  if (dtype == DType::I64 || dtype == DType::U64) return dtype;
  return dtype == DType::U32 ? DType::I64 : DType::I32;
}

/// Calls `work(T{})` for a dtype that is its own `machine_type`.
template <class Work>
void with_machine_type(DType dtype, const Work& work) {
  switch (dtype) {
    case DType::F32: return work(float{});
    case DType::F64: return work(double{});
    case DType::I32: return work(std::int32_t{});
    case DType::I64: return work(std::int64_t{});
    case DType::U64: return work(std::uint64_t{});
    default: fail("elements of type ", dtype, " must be widened first");
  }
}

/// The same for float32 and float64.
template <class Work>
void with_float_type(DType dtype, const Work& work) {
  dtype == DType::F64 ? work(double{}) : work(float{});
}

/// The first element of a tensor with any strides.
template <class T>
T* first_element(const Tensor& tensor) {
  return static_cast<T*>(tensor.mutable_data());
}

}  // namespace infer
