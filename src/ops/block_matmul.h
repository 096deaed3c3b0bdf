#pragma once

#include "core/graph.h"

namespace infer {

/// Multiplies by a matrix whose columns are quantized in blocks, each with its own scale.
///
///     left     ... x depth
///     levels   columns x blocks x bytes   unsigned, packed lowest first
///     scales   columns x blocks
///     zeros    columns x blocks           optional; else the middle level
///     result   ... x columns
struct BlockMatMul {
  static constexpr std::string_view kName = "BlockMatMul";
  auto fields() const { return std::tie(bits, may_quantize_left); }
  Facts infer(Inputs inputs) const;
  static std::optional<AxisLinks> along(Inputs inputs, int axis);
  Values decompose(Inputs inputs) const;
  static Dim flops(Inputs inputs, const Facts& outputs) {
    return 2 * product(outputs[0].shape) * inputs[0].size(-1);
  }

  int middle_level() const { return 1 << (bits - 1); }

  int bits;  ///< 2, 4 or 8.
  /// Whether the model lets a kernel round each block of the left matrix to int8.
  bool may_quantize_left = false;
};

}  // namespace infer
