#pragma once

#include <string_view>

namespace infer::gpu {

/// The kind of fault that `checked_index` reports.
constexpr int kBadIndex = 1;

/// What all generated kernels may use. It follows a dialect's own prelude, which defines:
///
///     i8 ... u64                        integer types
///     KERNEL, FUNCTION                  what starts a kernel, and a function that it calls
///     GLOBAL, LOCAL                     what marks a pointer to a buffer, and a group's array
///     THREAD, GROUP, BARRIER            a thread's number, its group's, and a wait for the group
///     from_f16, to_f16                  between float and the bits of a float16
///     float_of_bits, bits_of_float, double_of_bits
///     exchange_if(int*, old, new), raise_to(int*, value)      atomic
inline constexpr std::string_view kSharedPrelude = R"(
#define THREADS 256
#define INF float_of_bits(0x7f800000u)
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

FUNCTION float from_bf16(u16 bits) { return float_of_bits((u32)bits << 16); }
FUNCTION u16 to_bf16(float x) {
  const u32 bits = bits_of_float(x);
  return (u16)(isnan(x) ? bits >> 16 | 0x40u : (bits + 0x7fffu + (bits >> 16 & 1u)) >> 16);
}

// A stray access could end the process, so a kernel notes its fault and goes on with zero.
FUNCTION int fault(GLOBAL i64* record, int kind, i64 index, i64 size) {
  if (exchange_if((GLOBAL int*)record, 0, kind) == 0) {
    record[1] = index;
    record[2] = size;
  }
  return 0;
}
FUNCTION i64 checked_index(GLOBAL i64* record, i64 index, i64 size) {
  if (index < -size || index >= size) return fault(record, 1, index, size);
  return index < 0 ? index + size : index;
}
FUNCTION u64 unsigned_quotient(GLOBAL i64* record, u64 a, u64 b) {
  return b == 0 ? fault(record, 2, 0, 0) : a / b;
}
FUNCTION i64 signed_quotient(GLOBAL i64* record, i64 a, i64 b) {
  const u64 size = unsigned_quotient(record, a < 0 ? -(u64)a : (u64)a, b < 0 ? -(u64)b : (u64)b);
  return (i64)((a < 0) != (b < 0) ? -size : size);
}
FUNCTION u64 wrapping_power(u64 base, u64 exponent) {
  u64 result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) result *= exponent & 1 ? base : 1;
  return result;
}
)";

}  // namespace infer::gpu
