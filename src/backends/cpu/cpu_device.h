#pragma once

#include "backends/device.h"

namespace infer::cpu {

std::unique_ptr<Backend> make_device(int threads);

/// A device in host memory that refuses all it may, so the reference evaluator does the work.
std::unique_ptr<Backend> make_reference_device();

}  // namespace infer::cpu
