#pragma once

#include <functional>
#include <optional>

#include "backends/cpu/packed_bytes.h"

namespace infer::cpu {

/// The sums of a dense matrix of unsigned bytes times packed ones, by instructions that Highway
/// lacks: AMX, and VNNI on processors without AVX-512. oneDNN reads our panels as they are.
struct OneDnnBytes {
  /// Nothing, unless this processor has such instructions and the sizes suit them.
  static std::optional<OneDnnBytes> plan(const Threads& threads, int64_t rows,
                                         const PackedBytes& weights);

  std::function<void(const void* left, void* sums, void* scratch)> run;
  int64_t scratch_floats;
};

}  // namespace infer::cpu
