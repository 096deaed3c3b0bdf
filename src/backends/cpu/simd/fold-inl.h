// Long sums and other reductions, a vector at a time.
#if defined(INFER_SIMD_FOLD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFER_SIMD_FOLD_INL_H
#undef INFER_SIMD_FOLD_INL_H
#else
#define INFER_SIMD_FOLD_INL_H
#endif

#include <algorithm>

#include "backends/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {

/// Combines `term(0)` to `term(count - 1)`: in four chains, to hide latency, and in blocks, so that
/// the rounding error of a long sum stays small.
template <class V, class Term, class Combine>
HWY_INLINE V fold(int64_t count, V identity, const Term& term, const Combine& combine) {
  constexpr int64_t kBlock = 512;
  V total = identity;
  for (int64_t at = 0; at < count;) {
    V chains[4] = {identity, identity, identity, identity};
    const int64_t end = std::min(count, at + kBlock);
    for (; at + 4 <= end; at += 4) {
      INFER_UNROLL
      for (int chain = 0; chain < 4; ++chain) {
        chains[chain] = combine(chains[chain], term(at + chain));
      }
    }
    for (; at < end; ++at) chains[0] = combine(chains[0], term(at));
    total = combine(total, combine(combine(chains[0], chains[1]), combine(chains[2], chains[3])));
  }
  return total;
}

template <class Term>
HWY_INLINE Vector sum(int64_t count, const Term& term) {
  return fold(count, zero(), term, [](Vector a, Vector b) HWY_ATTR { return hn::Add(a, b); });
}

}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
