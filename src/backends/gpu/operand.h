#pragma once

#include "backends/device.h"

namespace infer::gpu {

/// Where a launch finds a buffer when it runs.
struct Origin {
  enum class Kind : std::uint8_t { Input, Output, Scratch, Held };

  Address in(const Frame& frame) const;
  bool operator==(const Origin&) const = default;

  Kind kind;
  int index = 0;
  int64_t offset = 0;  ///< In bytes.
  Buffer held = {};
};

/// An array on the device, once its sizes are known.
struct Operand {
  int rank() const { return static_cast<int>(shape.size()); }
  /// A negative axis counts from the end.
  int64_t size(int axis) const { return shape[axis < 0 ? axis + rank() : axis]; }
  int64_t stride(int axis) const { return strides[axis < 0 ? axis + rank() : axis]; }
  bool is_dense() const { return is_row_major(shape, strides); }

  /// Repeats its axes of size 1.
  Operand broadcast(const Shape& to) const;
  Operand permuted(const Permutation& order) const;
  Operand slice(int axis, int64_t start, int64_t count) const;
  /// Just the axes from `first` up to `end`, as a shape and strides.
  Strided axes(int first, int end) const;
  /// As unsigned integers of the same size, which can only be moved.
  Operand as_bits() const;

  DType dtype;  ///< As it is stored, which for a weight may be narrower than its value's.
  Shape shape;
  Shape strides;
  Origin origin;
  std::optional<double> uniform = {};  ///< The number that every element is known to be.
};

/// The same positions with as few axes as can be, and none of size 1.
Strided merged(const Strided& layout);

}  // namespace infer::gpu
