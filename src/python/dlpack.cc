#include "dlpack.h"

#include <nanobind/ndarray.h>

#include <array>
#include <climits>

namespace infer::python {
namespace {

namespace nb = nanobind;

std::optional<DType> dtype_of(nb::dlpack::dtype type) {
  using enum nb::dlpack::dtype_code;
  constexpr auto kTypes = std::to_array<std::pair<nb::dlpack::dtype_code, DType>>({
      {Bool, DType::Bool},
      {Int, DType::I8},
      {Int, DType::I16},
      {Int, DType::I32},
      {Int, DType::I64},
      {UInt, DType::U8},
      {UInt, DType::U16},
      {UInt, DType::U32},
      {UInt, DType::U64},
      {Float, DType::F16},
      {Float, DType::F32},
      {Float, DType::F64},
      {Bfloat, DType::BF16},
      {Float8_E4M3FN, DType::F8E4M3},
      {Float8_E4M3FNUZ, DType::F8E4M3FNUZ},
      {Float8_E5M2, DType::F8E5M2},
      {Float8_E5M2FNUZ, DType::F8E5M2FNUZ},
      {Float8_E8M0FNU, DType::F8E8M0},
  });
  for (const auto& [code, dtype] : kTypes) {
    if (type.code == static_cast<int>(code) && type.bits == size_of(dtype) * CHAR_BIT &&
        type.lanes == 1) {
      return dtype;
    }
  }
  return std::nullopt;
}

template <class... Constraints>
std::optional<Tensor> view(nb::handle object) {
  nb::ndarray<nb::device::cpu, Constraints...> array;
  if (!nb::try_cast(object, array, /*convert=*/false)) return std::nullopt;
  const std::optional<DType> dtype = dtype_of(array.dtype());
  if (!dtype) return std::nullopt;
  const auto per_axis = [&](const std::int64_t* first) {
    return Shape(first, first + array.ndim());
  };
  return Tensor::borrow(array.data(), *dtype, per_axis(array.shape_ptr()),
                        per_axis(array.stride_ptr()), [array] {});
}

}  // namespace

std::optional<Tensor> view_through_dlpack(nb::handle object, bool is_to_write) {
  if (!nb::hasattr(object, "__dlpack__")) return std::nullopt;
  return is_to_write ? view<>(object) : view<nb::ro>(object);
}

}  // namespace infer::python
