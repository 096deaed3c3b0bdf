#pragma once

#include <cstdint>

#include "infer/tensor.h"

namespace infer {

/// Converts `count` elements between numeric types. Integers wrap, and floats saturate when they
/// become integers (NaN becomes zero).
void convert(DType from_type, const void* from, DType to_type, void* to, std::int64_t count);

/// As above, for contiguous tensors of one size.
void convert(const Tensor& from, const Tensor& to);

/// The type in which reference evaluation computes on `dtype`: F64, I64 or U64.
DType wide_type(DType dtype);

/// Calls `work(T{})`, where `T` is the C++ type of `wide_type(dtype)`.
template <class Work>
void with_wide_type(DType dtype, const Work& work) {
  switch (wide_type(dtype)) {
    case DType::F64: return work(double{});
    case DType::U64: return work(std::uint64_t{});
    default: return work(std::int64_t{});
  }
}

}  // namespace infer
