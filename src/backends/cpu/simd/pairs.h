#pragma once

#include "backends/cpu/simd/gemm.h"

// Winograd's inner product, in which one multiplication serves two terms of a sum:
//
//     a0 b0 + a1 b1 = (a0 + b1) (a1 + b0) - a0 a1 - b0 b1
//
// The last two terms, the *excess*, are summed once for each row and each column. Adding `a` to `b`
// loses the digits of the smaller, so both sides must be balanced first (`balance.h`).
namespace infer::cpu {

/// Of each three terms the first two are paired, which keeps two adders and two multipliers equally
/// busy.
constexpr int kGroupTerms = 3;

struct BalancedRow {
  int number;  ///< In its block.
  float excess;
  float size;      ///< What undoes its scale.
  bool is_paired;  ///< Not if that would be less accurate than a plain sum.
};

/// A product of balanced float32 operands, in one segment that starts a group. The sums stay
/// balanced until the product that has `column_sizes`.
struct PairedProduct : PanelProduct {
  /// Those that are not paired come first, so that the others make whole tiles. Those are in order.
  const BalancedRow* left_rows;
  const float* column_excesses;  ///< Null if no terms are to be paired.
  const float* column_sizes;
};

void multiply_pairs(const PairedProduct& product);

}  // namespace infer::cpu
