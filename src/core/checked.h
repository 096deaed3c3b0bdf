#pragma once

#include <cstdint>

#include "core/error.h"

namespace infer {

using std::int64_t;
using std::size_t;

inline int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) fail("a size overflows: ", a, " + ", b);
  return sum;
}

inline int64_t checked_mul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail("a size overflows: ", a, " * ", b);
  return product;
}

/// Rounds toward minus infinity.
inline int64_t floor_div(int64_t a, int64_t b) {
  if (b == 0) fail("a size is divided by zero");
  if (b == -1) return checked_mul(a, -1);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// For a positive `b`.
constexpr int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

/// The number of elements. Throws on a negative size, too many axes or an overflow.
int64_t volume(const Shape& shape);

}  // namespace infer
