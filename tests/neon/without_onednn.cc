#include "backends/cpu/kernel_table.h"

namespace infer::cpu {

const KernelType kOneDnnConv{[](const Site&) { return false; }};

}  // namespace infer::cpu
