#pragma once

#include "backends/cpu/simd/gemm.h"

namespace infer::cpu {

/// As `multiply_panel`, for float32 columns that would leave many lanes idle: there the lanes take
/// some of the depth too. Returns false, having done nothing, if that would be no faster.
bool multiply_narrow_panel(const PanelProduct& product);

}  // namespace infer::cpu
