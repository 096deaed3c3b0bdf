#pragma once

// Every file that is compiled once for each instruction set includes this before Highway. The sets
// left out would add build time and no speed; SVE's vectors cannot be held in arrays.
#ifdef INFER_MULTIPLIES_BYTES
#define INFER_UNUSED_TARGET 0
#else
#define INFER_UNUSED_TARGET HWY_AVX3_DL  // AVX-512 with VNNI.
#endif
#define HWY_DISABLED_TARGETS                                                                 \
  (HWY_SSSE3 | HWY_SSE4 | INFER_UNUSED_TARGET | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | \
   HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_NEON_BF16)

/// Defines a function that calls its namesake for the best instruction set of this processor.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments bring their own.
#define INFER_DISPATCH(result, name, parameters, arguments) \
  HWY_EXPORT(name);                                         \
  result name parameters { return HWY_DYNAMIC_DISPATCH(name) arguments; }
// NOLINTEND(bugprone-macro-parentheses)
