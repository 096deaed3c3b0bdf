#pragma once

#include "backends/gpu/code.h"
#include "backends/gpu/routines.h"
#include "ops/fused.h"

namespace infer::gpu {

/// Whether kernels can compute the expression, on inputs of these types.
bool can_compute(const Expression& expression, std::vector<DType> types, bool has_f64);

/// What becomes of each number that a kernel computes: it is the first input of an expression,
/// whose result is stored.
struct Result {
  /// With no expression.
  static Result plain(const Operand& output) { return {output, output.dtype}; }

  /// Defines `STORE(position, value)`, where the position counts in row-major order.
  void define_store(Code& code) const;

  /// What a library could do of the expression, and what would be left.
  struct Split;
  /// The most first, and last that of doing nothing.
  std::vector<Split> splits() const;

  Operand output;
  DType dtype;  ///< Of the number that the kernel computes.
  Expression expression = {.input_count = 1};
  std::vector<Operand> operands = {};  ///< The expression's other inputs.
};

struct Result::Split {
  Ending ending;
  std::vector<Operand> operands;  ///< Of the ending.
  Result rest;
};

}  // namespace infer::gpu
