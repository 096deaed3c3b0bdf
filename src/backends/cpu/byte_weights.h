#pragma once

#include "backends/cpu/kernel_table.h"
#include "backends/cpu/packed_bytes.h"
#include "backends/cpu/simd/byte_gemm.h"

namespace infer::cpu {

/// The constant side of an `IntegerProduct`. Four bytes of depth take the place of one float, so
/// windows, padding and the cutting into tasks are those of the float32 kernels.
class ByteWeights {
 public:
  /// Whether the left side is unsigned, with its depth last and in whole words.
  static bool accepts(const Site& site);
  explicit ByteWeights(const Site& site);

  /// Whether this input of the product is part of the weights.
  static bool holds(int input) { return input == 1 || input == 3; }
  /// A dense left side, with each four bytes as one element.
  static Strided as_words(Shape bytes);

  const PackedBytes& packed() const { return *packed_; }
  ByteZeros zeros(const Frame& frame) const;

 private:
  std::shared_ptr<const PackedBytes> packed_;
  std::vector<std::int32_t> sums_;
  std::vector<std::int32_t> zeros_;
  bool yields_floats_;
};

}  // namespace infer::cpu
