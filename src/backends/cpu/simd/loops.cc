#include "backends/cpu/simd/loops.h"

#include "backends/cpu/simd/convert.h"
#include "backends/cpu/simd/targets.h"
#include "core/number_as.h"
#include "ops/function_table.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/loops.cc"
#include <hwy/foreach_target.h>
// This must come after foreach_target.h.
#include <hwy/highway.h>

// Plain loops over the scalar definitions, which the compiler vectorizes for each instruction set.
HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

using function_table::kFunctions;

template <class T>
using Wide = std::conditional_t<std::is_floating_point_v<T>, double,
                                std::conditional_t<std::is_same_v<T, uint64_t>, uint64_t, int64_t>>;

template <size_t kRow, class T>
void function_loop(void* __restrict result, const void* a, const void* b, const void* c,
                   int64_t count) {
  constexpr Function kFunction = kFunctions[kRow];
  constexpr auto kScalar = kFunction.on<Wide<T>>();
  using First = std::conditional_t<kFunction.fn == Fn::Where, uint8_t, T>;
  using Result = std::conditional_t<kFunction.yields_bool, uint8_t, T>;
  for (int64_t i = 0; i < count; ++i) {
    static_cast<Result*>(result)[i] = static_cast<Result>(kScalar(
        static_cast<const First*>(a)[i], kFunction.arity > 1 ? static_cast<const T*>(b)[i] : 0,
        kFunction.arity > 2 ? static_cast<const T*>(c)[i] : 0));
  }
}

template <class To, class From>
void cast_loop(void* __restrict result, const void* a, const void* /*b*/, const void* /*c*/,
               int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    static_cast<To*>(result)[i] = number_as<To>(static_cast<const From*>(a)[i]);
  }
}

template <DType kHalf>
void widen_loop(void* result, const void* a, const void* /*b*/, const void* /*c*/, int64_t count) {
  to_floats(kHalf, a, static_cast<float*>(result), count);
}

template <DType kHalf>
void narrow_loop(void* result, const void* a, const void* /*b*/, const void* /*c*/, int64_t count) {
  from_floats(static_cast<const float*>(a), kHalf, result, count);
}

template <DType kHalf>
Loop half_loop(const Elementwise& op, DType from) {
  if (from == kHalf && op.cast_to == DType::F32) return widen_loop<kHalf>;
  return from == DType::F32 && op.cast_to == kHalf ? narrow_loop<kHalf> : nullptr;
}

template <size_t kRow, class T>
constexpr Loop loop_if_defined() {
  // Arithmetic on float32 is for tiles.
  constexpr bool kIsWanted = !std::is_same_v<T, float> || kFunctions[kRow].yields_bool;
  if constexpr (kIsWanted && kFunctions[kRow].on<Wide<T>>() != nullptr) {
    return function_loop<kRow, T>;
  }
  return nullptr;
}

template <class T, size_t... kRows>
constexpr auto loops_of(std::index_sequence<kRows...> /*rows*/) {
  return std::array{loop_if_defined<kRows, T>()...};
}

/// What `choose(T{})` returns for the C++ type of `dtype`, if that is one with loops.
template <class Choose>
Loop for_type(DType dtype, const Choose& choose) {
  switch (dtype) {
    case DType::Bool:
    case DType::U8: return choose(uint8_t{});
    case DType::I8: return choose(int8_t{});
    case DType::I16: return choose(int16_t{});
    case DType::U16: return choose(uint16_t{});
    case DType::U32: return choose(uint32_t{});
    case DType::U64: return choose(uint64_t{});
    case DType::I32: return choose(int32_t{});
    case DType::I64: return choose(int64_t{});
    case DType::F32: return choose(float{});
    case DType::F64: return choose(double{});
    default: return nullptr;
  }
}

}  // namespace

Loop loop_of(const Elementwise& op, DType dtype) {
  if (const Loop loop = half_loop<DType::F16>(op, dtype)) return loop;
  if (const Loop loop = half_loop<DType::BF16>(op, dtype)) return loop;
  return for_type(dtype, [&]<class T>(T) -> Loop {
    if (op.cast_to == DType::Bool) return cast_loop<bool, T>;
    if (op.cast_to) return for_type(*op.cast_to, []<class To>(To) { return cast_loop<To, T>; });
    if (std::is_same_v<T, float> && op.fn == Fn::Where) {
      return function_loop<size_t(Fn::Where), int32_t>;
    }
    static constexpr auto kLoops = loops_of<T>(std::make_index_sequence<kFunctions.size()>());
    return dtype != DType::Bool || keeps_bools(op.fn) ? kLoops[size_t(op.fn)] : nullptr;
  });
}

}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(Loop, loop_of, (const Elementwise& op, DType dtype), (op, dtype))

}  // namespace infer::cpu
#endif
