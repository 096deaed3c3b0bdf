#pragma once

#include <cstddef>
#include <filesystem>

// What this process may really use, which in a container is less than the machine has.
namespace infer {

/// The least of the affinity mask, the cgroup's quota and the physical cores.
int usable_cores();

/// The lesser of the physical memory and the cgroup's limit.
std::size_t usable_memory();

/// What the process could take now, beyond what it has: the least that the system and its cgroups
/// have left, counting the file cache as free. /proc and /sys are looked for under `root`.
std::size_t available_memory(const std::filesystem::path& root = "/");

/// The anonymous pages that the process has touched.
std::size_t resident_memory();

}  // namespace infer
