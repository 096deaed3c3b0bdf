#pragma once

#include "runtime/plan.h"

namespace infer {

/// Reorders the steps within each stage for the least memory, and fills in their flush lists.
void order_steps(Plan& plan);

}  // namespace infer
