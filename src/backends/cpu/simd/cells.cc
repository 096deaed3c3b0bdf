#include "backends/cpu/simd/cells.h"

#include "backends/cpu/simd/targets.h"
#include "backends/cpu/simd/tile.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/cells.cc"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infer::cpu::HWY_NAMESPACE {
namespace {

using Kind = GateFunction::Kind;

HWY_NOINLINE Vector apply_unusual(const GateFunction& function, Vector x) {
  const Vector alpha = splat(static_cast<float>(function.alpha));
  const Vector beta = splat(static_cast<float>(function.beta));
  const auto is_negative = hn::Lt(x, zero());
  switch (function.kind) {
    case Kind::Sigmoid: return sigmoid(x);
    case Kind::Tanh: return tanh(x);
    case Kind::Relu: return at_least(zero(), x);
    case Kind::Affine: return hn::MulAdd(alpha, x, beta);
    case Kind::LeakyRelu: return hn::IfThenElse(is_negative, hn::Mul(alpha, x), x);
    case Kind::ThresholdedRelu: return hn::IfThenZeroElse(hn::Lt(x, alpha), x);
    case Kind::ScaledTanh: return hn::Mul(alpha, tanh(hn::Mul(beta, x)));
    case Kind::HardSigmoid: return at_most(splat(1), at_least(zero(), hn::MulAdd(alpha, x, beta)));
    case Kind::Elu: return hn::IfThenElse(is_negative, hn::MulSub(alpha, exp(x), alpha), x);
    case Kind::Softsign: return hn::Div(x, hn::Add(splat(1), hn::Abs(x)));
    default: {
      HWY_ALIGN float lanes[kLanes];
      store(x, lanes);
      const Tile operand{lanes, 0, 1};
      apply_to_tile(Fn::Softplus, &operand, {lanes, 0, 1, kLanes});
      return load(lanes);
    }
  }
}

/// One vector's worth of each row. The usual cell gets code of its own, with no choices in it.
template <bool kIsUsual>
struct Part {
  HWY_INLINE Vector of(const float* row) const { return load(row + at, gates.size - at); }
  HWY_INLINE void write(Vector x, float* row) const { store(x, row + at, gates.size - at); }
  HWY_INLINE Vector gate(int number) const {
    return hn::Add(of(gates.projected + number * gates.size),
                   of(gates.recurrent + number * gates.size));
  }

  /// The cell's function of this number, which is usually of the kind `kUsual`.
  template <Kind kUsual>
  HWY_INLINE Vector apply(int function, Vector x) const {
    if constexpr (!kIsUsual) return apply_unusual(gates.op.functions[function], x);
    return kUsual == Kind::Sigmoid ? sigmoid(x) : tanh(x);
  }

  template <Kind kUsual>
  HWY_INLINE Vector activate(int function, Vector x) const {
    if (!kIsUsual && gates.op.clip) {
      const Vector bound = splat(static_cast<float>(*gates.op.clip));
      x = at_most(bound, at_least(hn::Neg(bound), x));
    }
    return apply<kUsual>(function, x);
  }

  HWY_INLINE Vector opening(Vector x) const { return activate<Kind::Sigmoid>(0, x); }
  HWY_INLINE Vector content(int function, Vector x) const {
    return activate<Kind::Tanh>(function, x);
  }
  HWY_INLINE Vector squashed(Vector memory) const { return apply<Kind::Tanh>(2, memory); }

  const Gates& gates;
  int64_t at = 0;
};

template <class Visit>
HWY_INLINE void for_parts(const Gates& gates, const Visit& visit) {
  const auto walk = [&](auto part) HWY_ATTR {
    for (; part.at < gates.size; part.at += kLanes) visit(part);
  };
  gates.has_usual_functions ? walk(Part<true>{gates}) : walk(Part<false>{gates});
}

void step_plain(const Gates& gates, float* hidden) {
  for_parts(gates,
            [&](const auto part) HWY_ATTR { part.write(part.content(0, part.gate(0)), hidden); });
}

void step_lstm(const Gates& gates, const float* peepholes, float* hidden, float* memory) {
  for_parts(gates, [&](const auto part) HWY_ATTR {
    const auto peeping = [&](int number, Vector seen) HWY_ATTR {
      const Vector sum = part.gate(number);
      return peepholes ? hn::MulAdd(part.of(peepholes + number * gates.size), seen, sum) : sum;
    };
    const Vector old = part.of(memory);
    const Vector input = part.opening(peeping(0, old));
    const Vector forget =
        gates.op.couples_gates ? hn::Sub(splat(1), input) : part.opening(peeping(2, old));
    const Vector kept = hn::MulAdd(forget, old, hn::Mul(input, part.content(1, part.gate(3))));
    part.write(kept, memory);
    part.write(hn::Mul(part.opening(peeping(1, kept)), part.squashed(kept)), hidden);
  });
}

void reset_gru(const Gates& gates, const float* hidden, float* to) {
  for_parts(gates, [&](const auto part) HWY_ATTR {
    part.write(hn::Mul(part.opening(part.gate(1)), part.of(hidden)), to);
  });
}

void step_gru(const Gates& gates, const float* product, const float* bias, float* hidden) {
  for_parts(gates, [&](const auto part) HWY_ATTR {
    const Vector reset = gates.op.resets_product ? part.opening(part.gate(1)) : splat(1);
    const Vector candidate =
        part.content(1, hn::MulAdd(reset, hn::Add(part.of(product), part.of(bias)),
                                   part.of(gates.projected + 2 * gates.size)));
    part.write(
        hn::MulAdd(part.opening(part.gate(0)), hn::Sub(part.of(hidden), candidate), candidate),
        hidden);
  });
}

}  // namespace
}  // namespace infer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infer::cpu {

INFER_DISPATCH(void, step_plain, (const Gates& gates, float* hidden), (gates, hidden))
INFER_DISPATCH(void, step_lstm,
               (const Gates& gates, const float* peepholes, float* hidden, float* memory),
               (gates, peepholes, hidden, memory))
INFER_DISPATCH(void, reset_gru, (const Gates& gates, const float* hidden, float* to),
               (gates, hidden, to))
INFER_DISPATCH(void, step_gru,
               (const Gates& gates, const float* product, const float* bias, float* hidden),
               (gates, product, bias, hidden))

}  // namespace infer::cpu
#endif
