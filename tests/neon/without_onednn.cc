#include "backends/cpu/kernel_table.h"
#include "backends/cpu/onednn_bytes.h"

namespace infer::cpu {

const KernelType kOneDnnConv{[](const Site&) { return false; }};

std::optional<OneDnnBytes> OneDnnBytes::plan(const Threads& /*threads*/, int64_t /*rows*/,
                                             const PackedBytes& /*weights*/) {
  return std::nullopt;
}

}  // namespace infer::cpu
