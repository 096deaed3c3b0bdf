#include "backends/cpu/simd/cells.h"

#include "backends/cpu/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/cells.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

/// One vector's worth of each row.
struct Part {
  HWY_INLINE Vector of(const float* row) const { return load(row + at, gates.size - at); }
  HWY_INLINE void write(Vector x, float* row) const { store(x, row + at, gates.size - at); }
  HWY_INLINE Vector gate(int number) const {
    return hn::Add(of(gates.projected + number * gates.size),
                   of(gates.recurrent + number * gates.size));
  }

  const Gates& gates;
  int64_t at = 0;
};

void step_plain(const Gates& gates, float* hidden) {
  for (Part part{gates}; part.at < gates.size; part.at += kLanes) {
    part.write(tanh(part.gate(0)), hidden);
  }
}

void step_lstm(const Gates& gates, float* hidden, float* memory) {
  for (Part part{gates}; part.at < gates.size; part.at += kLanes) {
    const Vector taken = hn::Mul(sigmoid(part.gate(0)), tanh(part.gate(3)));
    const Vector kept = hn::MulAdd(sigmoid(part.gate(2)), part.of(memory), taken);
    part.write(kept, memory);
    part.write(hn::Mul(sigmoid(part.gate(1)), tanh(kept)), hidden);
  }
}

void reset_gru(const Gates& gates, const float* hidden, float* to) {
  for (Part part{gates}; part.at < gates.size; part.at += kLanes) {
    part.write(hn::Mul(sigmoid(part.gate(1)), part.of(hidden)), to);
  }
}

void step_gru(const Gates& gates, const float* product, const float* bias, bool resets_product,
              float* hidden) {
  for (Part part{gates}; part.at < gates.size; part.at += kLanes) {
    const Vector reset = resets_product ? sigmoid(part.gate(1)) : splat(1);
    const Vector candidate = tanh(hn::MulAdd(reset, hn::Add(part.of(product), part.of(bias)),
                                             part.of(gates.projected + 2 * gates.size)));
    part.write(hn::MulAdd(sigmoid(part.gate(0)), hn::Sub(part.of(hidden), candidate), candidate),
               hidden);
  }
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, step_plain, (const Gates& gates, float* hidden), (gates, hidden))
INFER_DISPATCH(void, step_lstm, (const Gates& gates, float* hidden, float* memory),
               (gates, hidden, memory))
INFER_DISPATCH(void, reset_gru, (const Gates& gates, const float* hidden, float* to),
               (gates, hidden, to))
INFER_DISPATCH(void, step_gru,
               (const Gates& gates, const float* product, const float* bias, bool resets_product,
                float* hidden),
               (gates, product, bias, resets_product, hidden))

}  // namespace infer::cpu
#endif
