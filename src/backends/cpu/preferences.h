#pragma once

#include "optim/rule.h"

namespace infer::cpu {

/// Puts the axis that a kernel vectorizes along last, between transposes.
Rules layout_preferences();

}  // namespace infer::cpu
