#pragma once

#include <cstddef>

// What this process may really use, which in a container is less than the machine has.
namespace infer {

/// The least of the affinity mask, the cgroup's quota and the physical cores.
int usable_cores();

/// The lesser of the physical memory and the cgroup's limit.
std::size_t usable_memory();

}  // namespace infer
