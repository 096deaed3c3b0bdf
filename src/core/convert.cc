#include "core/convert.h"

#include <algorithm>
#include <array>

#include "core/checked.h"
#include "core/half_floats.h"
#include "core/minifloat.h"
#include "core/number_as.h"

namespace infer {
namespace {

using std::int16_t, std::int32_t, std::int8_t;
using std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;

/// Calls `work(T{})`, where `T` is what one element is stored as.
template <class Work>
void with_storage_type(DType dtype, const Work& work) {
  switch (dtype) {
    case DType::I2:
    case DType::I4:
    case DType::I8: return work(int8_t{});
    case DType::I16: return work(int16_t{});
    case DType::I32: return work(int32_t{});
    case DType::I64: return work(int64_t{});
    case DType::U16:
    case DType::BF16:
    case DType::F16: return work(uint16_t{});
    case DType::U32: return work(uint32_t{});
    case DType::U64: return work(uint64_t{});
    case DType::F32: return work(float{});
    case DType::F64: return work(double{});
    default: return work(uint8_t{});
  }
}

bool is_minifloat(DType dtype) { return is_float(dtype) && dtype < DType::F32; }

/// The bits of a byte that an integer type leaves unused.
int spare_bits(DType dtype) {
  if (dtype == DType::I2 || dtype == DType::U2) return 6;
  return dtype == DType::I4 || dtype == DType::U4 ? 4 : 0;
}

template <class Wide>
void widen(DType dtype, const void* from, Wide* to, int64_t count) {
  with_storage_type(dtype, [&]<class T>(T) {
    const auto* const in = static_cast<const T*>(from);
    if (is_minifloat(dtype)) {
      for (int64_t i = 0; i < count; ++i) to[i] = Wide(decode_minifloat(dtype, uint32_t(in[i])));
    } else {
      for (int64_t i = 0; i < count; ++i) to[i] = static_cast<Wide>(in[i]);
    }
  });
}

template <class Wide>
void narrow(const Wide* from, DType dtype, void* to, int64_t count) {
  with_storage_type(dtype, [&]<class T>(T) {
    auto* const out = static_cast<T*>(to);
    if (is_minifloat(dtype)) {
      for (int64_t i = 0; i < count; ++i) out[i] = T(encode_minifloat(dtype, double(from[i])));
    } else if (dtype == DType::Bool) {
      for (int64_t i = 0; i < count; ++i) out[i] = from[i] != 0;
    } else if (const int spare = spare_bits(dtype)) {
      for (int64_t i = 0; i < count; ++i) {
        out[i] = T(T(number_as<int64_t>(from[i]) << spare) / (1 << spare));
      }
    } else {
      for (int64_t i = 0; i < count; ++i) out[i] = number_as<T>(from[i]);
    }
  });
}

/// Whether a C++ conversion to what it is stored as is all that it needs.
bool is_native(DType dtype) { return !is_minifloat(dtype) && spare_bits(dtype) == 0; }

template <class To, class From>
void convert_directly(const From* from, To* __restrict to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) to[i] = number_as<To>(from[i]);
}

}  // namespace

DType wide_type(DType dtype) {
  if (!is_plain(dtype)) fail("a number is needed, not a ", dtype);
  if (is_float(dtype)) return DType::F64;
  return dtype == DType::U64 ? DType::U64 : DType::I64;
}

void convert(DType from_type, const void* from, DType to_type, void* to, int64_t count) {
  if (!is_plain(to_type)) fail("cannot convert ", from_type, " to ", to_type);
  if (is_half_float(from_type) && to_type == DType::F32) {
    return widen_half_floats(from_type, static_cast<const uint16_t*>(from), static_cast<float*>(to),
                             count);
  }
  if (is_plain(from_type) && is_native(from_type) && is_native(to_type)) {
    return with_storage_type(from_type, [&]<class From>(From) {
      const auto into = [&]<class To>(To) {
        convert_directly(static_cast<const From*>(from), static_cast<To*>(to), count);
      };
      to_type == DType::Bool ? into(bool{}) : with_storage_type(to_type, into);
    });
  }
  with_wide_type(from_type, [&]<class Wide>(Wide) {
    constexpr int64_t kChunk = 512;
    std::array<Wide, kChunk> wide;  // NOLINT(cppcoreguidelines-pro-type-member-init)
    for (int64_t done = 0; done < count; done += kChunk) {
      const int64_t n = std::min(kChunk, count - done);
      widen(from_type, static_cast<const char*>(from) + done * size_of(from_type), wide.data(), n);
      narrow(wide.data(), to_type, static_cast<char*>(to) + done * size_of(to_type), n);
    }
  });
}

void convert(const Tensor& from, const Tensor& to) {
  convert(from.dtype(), from.data(), to.dtype(), to.mutable_data(), to.size());
}

}  // namespace infer
