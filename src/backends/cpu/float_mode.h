#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace infer::cpu {

/// While it lives, this thread rounds to nearest, traps nothing, and treats denormals as zero.
class KernelFloatMode {
 public:
  KernelFloatMode() : saved_(get()) { set(kMode); }
  KernelFloatMode(const KernelFloatMode&) = delete;
  KernelFloatMode& operator=(const KernelFloatMode&) = delete;
  ~KernelFloatMode() { set(saved_); }

 private:
#if defined(__x86_64__)
  static constexpr std::uint64_t kMode = 0x9FC0;  // MXCSR: flush, denormals are zero, all masked.
  static std::uint64_t get() { return _mm_getcsr(); }
  static void set(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t kMode = 1 << 24;  // FPCR: flush to zero.
  static std::uint64_t get() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void set(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#error "infer supports x86-64 and AArch64"
#endif

  std::uint64_t saved_;
};

}  // namespace infer::cpu
