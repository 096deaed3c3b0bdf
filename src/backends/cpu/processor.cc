#include "backends/cpu/processor.h"

#include <unistd.h>

#include <algorithm>

#include "backends/cpu/simd/tile.h"

namespace infer::cpu {
namespace {

/// A system that does not know reports zero, and gets the least.
std::int64_t cache_bytes() {
  return std::clamp(sysconf(_SC_LEVEL2_CACHE_SIZE), 512L << 10, 2L << 20);
}

Processor detect() {
  Processor found{.cache_floats = cache_bytes() / std::int64_t{sizeof(float)}};
#ifdef __x86_64__
  // AMD's cores do from Zen 3 on, but the sixteen registers of AVX2 are too few to keep them busy.
  found.has_spare_adders = __builtin_cpu_is("amd") && lanes() >= 16;
  found.has_other_byte_products =
      __builtin_cpu_supports("amx-int8") ||
      (__builtin_cpu_supports("avxvnni") && !__builtin_cpu_supports("avx512vnni"));
#endif
  return found;
}

}  // namespace

Processor& processor() {
  static Processor own = detect();
  return own;
}

}  // namespace infer::cpu
