#pragma once

#include <cmath>

#include "core/element_type.h"
#include "ops/elementwise.h"
#include "ops/reduce.h"

namespace infer {

/// Widens numbers, without loss, to a type that `with_machine_type` takes.
inline Value as_machine_type(Value x) { return cast(x, machine_type(x.dtype())); }

/// Calls `work(combine)`, where `combine(a, b)` is one step of the reduction, in a form that loops
/// can inline. Integers wrap, and a NaN wins.
template <class T, class Work>
void with_combiner(Reduction kind, const Work& work) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  switch (kind) {
    case Reduction::Product: return work([](T a, T b) { return T(Wrapping(a) * Wrapping(b)); });
    case Reduction::Min: return work([](T a, T b) { return a < b || std::isnan(a) ? a : b; });
    case Reduction::Max: return work([](T a, T b) { return a > b || std::isnan(a) ? a : b; });
    default: return work([](T a, T b) { return T(Wrapping(a) + Wrapping(b)); });
  }
}

}  // namespace infer
