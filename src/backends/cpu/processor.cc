#include "backends/cpu/processor.h"

#include <unistd.h>

#include <algorithm>

namespace infer::cpu {
namespace {

bool has_spare_adders() {
#ifdef __x86_64__
  // AMD's cores do from Zen 3 on, which is also the first to have vector AES.
  return __builtin_cpu_is("amd") && __builtin_cpu_supports("vaes");
#else
  return false;
#endif
}

/// A system that does not know reports zero, and gets the least.
std::int64_t cache_bytes() {
  return std::clamp(sysconf(_SC_LEVEL2_CACHE_SIZE), 512L << 10, 2L << 20);
}

}  // namespace

Processor& processor() {
  static Processor own{has_spare_adders(), cache_bytes() / std::int64_t{sizeof(float)}};
  return own;
}

}  // namespace infer::cpu
