#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

namespace infer {

/// As C++ converts, except that floats saturate when they become integers, and NaN becomes zero.
template <class To, class From>
To number_as(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
  }
  return static_cast<To>(value);
}

}  // namespace infer
