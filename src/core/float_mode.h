#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace infer {

/// While it lives, this thread rounds to nearest and traps nothing, whatever its owner had set.
class FloatMode {
 public:
  enum class Denormals : std::uint8_t { Kept, Flushed };

  explicit FloatMode(Denormals denormals) : saved_(get()) {
    set(denormals == Denormals::Kept ? kPlain : kFlushing);
  }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;
  ~FloatMode() { set(saved_); }

 private:
#if defined(__x86_64__)
  static constexpr std::uint64_t kPlain = 0x1F80;  // MXCSR, with every trap masked.
  static constexpr std::uint64_t kFlushing = kPlain | 0x8040;
  static std::uint64_t get() { return _mm_getcsr(); }
  static void set(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t kPlain = 0;  // FPCR.
  static constexpr std::uint64_t kFlushing = 1 << 24;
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

}  // namespace infer
