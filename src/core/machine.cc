#include "core/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>
#include <vector>

#include "core/checked.h"

namespace infer {
namespace {

using std::filesystem::path;

/// The positive integers that a file starts with. No limit is written as "max" or -1.
std::vector<int64_t> read_numbers(const path& file) {
  std::ifstream in(file);
  std::vector<int64_t> numbers;
  for (int64_t number = 0; in >> number && number > 0;) numbers.push_back(number);
  return numbers;
}

/// The folders of this process's groups, and of their ancestors, whose limits bind it too.
std::vector<path> cgroup_folders(const std::string& controller) {
  std::vector<path> folders;
  std::ifstream in("/proc/self/cgroup");
  for (std::string id, controllers, group;
       getline(in, id, ':') && getline(in, controllers, ':') && getline(in, group);) {
    const bool unified = controllers.empty();
    if (!unified &&
        cat(',', controllers, ',').find(cat(',', controller, ',')) == std::string::npos) {
      continue;
    }
    folders.push_back(path("/sys/fs/cgroup") / (unified ? "" : controller));
    for (const path& part : path(group).relative_path()) folders.push_back(folders.back() / part);
  }
  return folders;
}

int64_t cores_in_affinity_mask() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return sysconf(_SC_NPROCESSORS_ONLN);
  std::set<std::string> cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &mask)) continue;
    std::string siblings = cat(cpu);
    std::ifstream(cat("/sys/devices/system/cpu/cpu", cpu, "/topology/thread_siblings_list")) >>
        siblings;
    cores.insert(siblings);
  }
  return std::ssize(cores);
}

size_t count_memory() {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const path& folder : cgroup_folders("memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      for (const int64_t limit : read_numbers(folder / file)) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

}  // namespace

int usable_cores() {
  int64_t cores = cores_in_affinity_mask();
  for (const path& folder : cgroup_folders("cpu")) {
    const auto unified = read_numbers(folder / "cpu.max");
    if (unified.size() == 2) cores = std::min(cores, unified[0] / unified[1]);
    const auto quota = read_numbers(folder / "cpu.cfs_quota_us");
    const auto period = read_numbers(folder / "cpu.cfs_period_us");
    if (!quota.empty() && !period.empty()) cores = std::min(cores, quota[0] / period[0]);
  }
  return static_cast<int>(std::max<int64_t>(cores, 1));
}

size_t usable_memory() {
  static const size_t bytes = count_memory();
  return bytes;
}

}  // namespace infer
