#pragma once

#include "backends/cpu/host_memory.h"
#include "backends/cpu/packed_matrix.h"

namespace infer::cpu {

/// Multiplies blocks of rows by weights that have a `Balance`, with Winograd's inner product
/// (`simd/pairs.h`) wherever that is as accurate as a plain one.
class Pairing {
 public:
  /// How many times faster than a plain product it should be. That exceeds 1 if this processor has
  /// adders beside its multipliers, and the matrix is large enough to repay balancing the left
  /// rows.
  static double gain(const Panels& panels);

  /// Of `rows` in all, a block has at most `block_rows`.
  Pairing(const Threads& threads, const PackedMatrix& weights, int64_t rows, int64_t block_rows,
          Scratch& scratch);

  bool pairs() const { return pairs_; }
  /// Takes in the left side of a block, at its whole depth. It serves this worker for all panels.
  void prepare_left(const PanelProduct& block, const Frame& frame, int worker) const;
  /// For the terms from `first_term` on, which must start a group.
  void multiply(const PanelProduct& product, int64_t first_term, const Frame& frame,
                int worker) const;

 private:
  BalancedRow* left_rows(const Frame& frame, int worker) const;

  Panels panels_;
  const Balance* balance_;
  bool is_balanced_;  // Or else each piece of the weights is balanced as it is needed.
  bool pairs_;
  int64_t row_step_;
  Shape row_offsets_;
  Scratch::Part left_rows_;
  Scratch::Part left_;
};

}  // namespace infer::cpu
