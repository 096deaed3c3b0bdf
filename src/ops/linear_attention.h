#pragma once

#include "core/graph.h"

namespace infer {

/// Attention through a matrix for each key head, which every step decays, writes to and reads.
///
///     queries  batch x steps x heads x depth             heads share key heads in even groups
///     keys     batch x steps x key heads x depth
///     values   batch x steps x key heads x value depth
///     state    batch x key heads x depth x value depth
///     decay    as the keys: a factor for each row of the state
///     rates    batch x steps x key heads x 1             optional: writes only this share of
///                                                        what the state does not yet recall
///
/// The outputs are batch x steps x heads x value depth, and the last state.
struct LinearAttention {
  enum Operand : std::uint8_t { kQueries, kKeys, kValues, kState, kDecay, kRates };

  static constexpr std::string_view kName = "LinearAttention";
  static Facts infer(Inputs inputs);
  static void evaluate(const Evaluation& call);
  static Dim flops(Inputs inputs, const Facts& outputs);
};

/// The recurrence of one key head, on contiguous operands. The state is updated in place.
template <class T>
struct LinearAttentionHead {
  /// `rows` has `scale` and `add_scaled`, of (x, length, factor, to), and `poll`, to cancel.
  template <class Rows>
  void run(int64_t item, int64_t head, const Rows& rows) const {
    const int64_t steps = key_shape[1];
    const int64_t heads = key_shape[2];
    const int64_t depth = key_shape[3];
    T* const matrix = state + (item * heads + head) * depth * width;
    for (int64_t step = 0; step < steps; ++step) {
      const int64_t at = (item * steps + step) * heads + head;
      const T* const key = keys + at * depth;
      std::copy_n(values + at * width, width, written);
      for (int64_t k = 0; k < depth; ++k) {
        rows.scale(matrix + k * width, width, decay[at * depth + k], matrix + k * width);
        if (rates) rows.add_scaled(matrix + k * width, width, -key[k], written);
      }
      std::fill_n(output + at * group * width, group * width, T(0));
      for (int64_t k = 0; k < depth; ++k) {
        rows.add_scaled(written, width, key[k] * (rates ? rates[at] : 1), matrix + k * width);
        for (int64_t query = at * group; query < (at + 1) * group; ++query) {
          rows.add_scaled(matrix + k * width, width, queries[query * depth + k],
                          output + query * width);
        }
      }
      rows.poll();
    }
  }

  const Shape& key_shape;
  int64_t group;
  int64_t width;  ///< The value depth.
  const T* queries;
  const T* keys;
  const T* values;
  const T* decay;
  const T* rates;  ///< May be null.
  T* state;
  T* output;
  T* written;  ///< Room for one value.
};

}  // namespace infer
