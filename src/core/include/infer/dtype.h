#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

namespace infer {

/// The type of a tensor's elements. In memory, types narrower than a byte take a whole byte, and
/// a `String` element is a `std::string`. The last three are containers: vectors whose elements are
/// themselves tensors, called items.
enum class DType : std::uint8_t {
  Bool,
  I2,
  I4,
  I8,
  I16,
  I32,
  I64,
  U2,
  U4,
  U8,
  U16,
  U32,
  U64,
  F4E2M1,
  F8E4M3,
  F8E4M3FNUZ,
  F8E5M2,
  F8E5M2FNUZ,
  F8E8M0,
  BF16,
  F16,
  F32,
  F64,
  String,
  Sequence,  ///< Any number of items.
  Map,       ///< Two items: a vector of keys, and a vector of their values.
  None,      ///< No items: what an optional value is when it is absent.
};

/// NumPy's name for the type, such as "float32".
std::string_view name_of(DType dtype);
/// The bytes that one element takes in memory.
std::size_t size_of(DType dtype);

constexpr bool is_signed_integer(DType dtype) { return dtype >= DType::I2 && dtype <= DType::I64; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::I2 && dtype <= DType::U64; }
constexpr bool is_float(DType dtype) { return dtype >= DType::F4E2M1 && dtype <= DType::F64; }
/// Whether elements are plain bytes, which `memcpy` can move.
constexpr bool is_plain(DType dtype) { return dtype < DType::String; }
constexpr bool is_container(DType dtype) { return dtype > DType::String; }

/// The dtype whose elements are the C++ type `T`.
template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::Bool;
  } else if constexpr (std::is_same_v<T, std::string>) {
    return DType::String;
  } else if constexpr (std::is_same_v<T, float>) {
    return DType::F32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::F64;
  } else {
    static_assert(std::is_integral_v<T>, "no dtype has elements of this type");
    constexpr bool sign = std::is_signed_v<T>;
    if (sizeof(T) == 1) return sign ? DType::I8 : DType::U8;
    if (sizeof(T) == 2) return sign ? DType::I16 : DType::U16;
    if (sizeof(T) == 4) return sign ? DType::I32 : DType::U32;
    return sign ? DType::I64 : DType::U64;
  }
}

}  // namespace infer
