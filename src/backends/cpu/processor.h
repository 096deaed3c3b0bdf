#pragma once

#include <cstdint>

namespace infer::cpu {

/// What the kernels adapt to, beyond the instruction set.
struct Processor {
  /// Whether two vector additions can start in the same cycle as two multiply-adds.
  bool has_spare_adders;
  /// Whether it has AMX, or VNNI without AVX-512.
  bool has_other_byte_products;
  /// What one core's second-level cache holds.
  std::int64_t cache_floats;
};

/// This machine's. Tests may change it, while no model exists, to stand for another.
Processor& processor();

}  // namespace infer::cpu
