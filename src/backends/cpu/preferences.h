#pragma once

#include "optim/rule.h"

namespace infer::cpu {

/// Puts operators into the forms that have kernels: channels last, between transposes.
Rules layout_preferences();

}  // namespace infer::cpu
