#pragma once

#include <source_location>

#include "support/graphs.h"

namespace infer::test {

/// Calls `work` with each instruction set that is compiled in and that this processor has. Packed
/// weights depend on the set, so `work` must load its models itself.
void for_each_instruction_set(const std::function<void()>& work);

/// Runs the wiring on each instruction set, at 1, 2 and 5 threads. No step may fall back to the
/// reference evaluator, the results must be close to its own, and their bits must not depend on
/// the threads. Inputs, outputs and scratch memory end at a page that cannot be touched.
///
/// Returns the kernel of each step.
std::vector<std::string> expect_kernels_match_reference(
    const Wiring& wiring, const Tensors& inputs, Tolerance tolerance = {},
    std::source_location caller = std::source_location::current());

}  // namespace infer::test
