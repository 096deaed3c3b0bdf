#pragma once

#include "ops/checks.h"
#include "ops/elementwise.h"

namespace infer::onnx {

/// The Lp norm of each group of elements that `sum` adds up.
template <class Sum>
Value norm(Value x, int64_t p, const Sum& sum) {
  require_float(x);
  if (p < 1) fail("p must be positive, not ", p);
  const Value wide = at_least_f32(x);
  if (p == 2) return cast(sqrt(sum(wide * wide)), x.dtype());
  const auto power = static_cast<double>(p);
  const Value total = sum(apply(Fn::Pow, apply(Fn::Abs, {wide}), power));
  return cast(apply(Fn::Pow, total, 1 / power), x.dtype());
}

}  // namespace infer::onnx
