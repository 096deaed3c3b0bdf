#pragma once

#include "backends/device.h"

// What a vendor's libraries may be asked to do. Sizes and strides count elements.
namespace infer::gpu {

/// A library's call, fitted to sizes.
struct Routine {
  explicit operator bool() const { return static_cast<bool>(run); }

  std::string_view name;
  std::function<void(std::span<const Address>)> run;
};

/// The start of an epilogue, in this order. The buffers of the bias and of the residual follow that
/// of the result, which is always row-major.
struct Ending {
  bool operator==(const Ending&) const = default;

  bool adds_bias = false;      ///< A dense vector along the last axis.
  bool adds_residual = false;  ///< Laid out as the result.
  bool rectifies = false;      ///< `max(x, 0)`, which must keep a NaN.
};

struct Precision {
  DType dtype;  ///< Of all operands. Sums are at least float32.
  bool allows_tf32;
};

/// The buffers are left, right and result.
struct MatrixProduct {
  struct Matrix {
    bool is_transposed;  ///< Whether its columns are dense, and not its rows.
    int64_t pitch;       ///< From one of those to the next.
    int64_t batch_step;
  };

  Precision precision;
  int64_t batches;
  int64_t rows;
  int64_t columns;
  int64_t depth;
  Matrix left;
  Matrix right;
  Ending ending = {};
};

/// The buffers are image, filters and result. All are row-major, with the channels last.
struct Convolution {
  Precision precision;
  Shape image;
  Shape filters;
  Shape result;
  Shape strides;
  Shape dilations;
  Shape pads_before;
  Shape pads_after;
  Ending ending = {};
};

/// Attention with no mask. The buffers are queries, keys, values and result, each with the axes
/// batch, heads, positions and depth.
struct PlainAttention {
  DType dtype;
  std::array<Strided, 4> operands;
  float scale;
};

}  // namespace infer::gpu
