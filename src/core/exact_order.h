#pragma once

#include "core/schedule.h"

namespace infer {

/// Gives the `kTasksOrderedExactly` tasks around the peak the best order that they can have, with
/// all others left where they are. Returns whether that needs less memory than before.
bool reorder_around_peak(const Workload& work, std::span<int> order);

}  // namespace infer
