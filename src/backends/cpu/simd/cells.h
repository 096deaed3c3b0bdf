#pragma once

#include "ops/recurrent.h"

// One step of a recurrent cell, for one item of a batch.
namespace infer::cpu {

/// Each gate is `size` long, and is the sum of its parts in `projected` and in `recurrent`.
struct Gates {
  const Recurrent& op;
  bool has_usual_functions;  ///< And no clipping.
  const float* projected;
  const float* recurrent;
  std::int64_t size;
};

void step_plain(const Gates& gates, float* hidden);
/// `peepholes` may be null.
void step_lstm(const Gates& gates, const float* peepholes, float* hidden, float* memory);

/// Writes the hidden state times the reset gate.
void reset_gru(const Gates& gates, const float* hidden, float* to);
/// `product` is the last gate's recurrent part, before its bias.
void step_gru(const Gates& gates, const float* product, const float* bias, float* hidden);

}  // namespace infer::cpu
