#pragma once

#include "backends/cpu/simd/gemm.h"
#include "core/checked.h"

namespace infer::cpu {

/// The right-hand matrix of a product as the kernels read it: panels of neighbouring columns, each
/// one dense from its first row to its last. The last may be narrower. Each is padded with zeros to
/// whole vectors. The layout depends on the matrix alone, so one copy serves every input shape.
struct Panels {
  /// The elements are float32, or 16-bit floats that are widened as they are read, or words.
  Panels(int64_t rows, int64_t total_columns, DType stored = DType::F32,
         int64_t widest = panel_width())
      : depth(rows),
        columns(total_columns),
        width(widest),
        lanes(cpu::lanes()),
        dtype(stored),
        bits(8 * static_cast<int64_t>(size_of(stored))) {}

  int64_t count() const { return ceil_div(columns, width); }
  int64_t columns_in(int64_t panel) const { return std::min(width, columns - panel * width); }
  int64_t step_in(int64_t panel) const { return round_up(columns_in(panel), lanes); }
  int64_t offset_of(int64_t panel) const { return panel * depth * round_up(width, lanes); }
  int64_t bytes(int64_t elements) const { return elements * bits / 8; }
  const std::byte* at(const void* packed, int64_t offset) const {
    return static_cast<const std::byte*>(packed) + bytes(offset);
  }
  int64_t padded_columns() const {
    return columns / width * round_up(width, lanes) + round_up(columns % width, lanes);
  }
  int64_t group_of(int64_t panel) const { return panel * groups / count(); }
  int64_t floats() const { return checked_mul(depth, padded_columns()); }

  int64_t depth;
  int64_t columns;
  int64_t width;
  int64_t lanes;
  DType dtype;
  int64_t bits;  ///< Of an element. Coded ones have fewer than the type that they are decoded to.
  /// Runs of whole panels, each of which is multiplied by terms of its own.
  int64_t groups = 1;
};

}  // namespace infer::cpu
