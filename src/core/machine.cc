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

/// The sum of the numbers that follow these words at the starts of lines.
int64_t read_fields(const path& file, std::initializer_list<std::string_view> names) {
  std::ifstream in(file);
  int64_t sum = 0;
  for (std::string name, rest; in >> name && getline(in, rest);) {
    if (std::ranges::count(names, name) > 0) sum += std::stoll(rest);
  }
  return sum;
}

/// The folders of this process's groups, and of their ancestors, whose limits bind it too.
std::vector<path> cgroup_folders(const std::string& controller, const path& root = "/") {
  std::vector<path> folders;
  std::ifstream in(root / "proc/self/cgroup");
  for (std::string id, controllers, group;
       getline(in, id, ':') && getline(in, controllers, ':') && getline(in, group);) {
    const bool unified = controllers.empty();
    if (!unified &&
        cat(',', controllers, ',').find(cat(',', controller, ',')) == std::string::npos) {
      continue;
    }
    folders.push_back(root / "sys/fs/cgroup" / (unified ? "" : controller));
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

/// What the two versions of cgroups call the same things.
struct MemoryNames {
  const char* limit;
  const char* usage;
  const char* active_cache;
  const char* inactive_cache;
};

constexpr MemoryNames kMemoryNames[] = {
    {"memory.max", "memory.current", "active_file", "inactive_file"},
    {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file", "total_inactive_file"}};

size_t count_memory() {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const path& folder : cgroup_folders("memory")) {
    for (const MemoryNames& names : kMemoryNames) {
      for (const int64_t limit : read_numbers(folder / names.limit)) bytes = std::min(bytes, limit);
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

size_t available_memory(const path& root) {
  int64_t bytes = read_fields(root / "proc/meminfo", {"MemAvailable:", "SwapFree:"}) * 1024;
  if (bytes == 0) return usable_memory();  // There is no /proc.
  for (const path& folder : cgroup_folders("memory", root)) {
    for (const MemoryNames& names : kMemoryNames) {
      const auto limit = read_numbers(folder / names.limit);
      const auto usage = read_numbers(folder / names.usage);
      if (limit.empty() || usage.empty()) continue;
      const int64_t cache =
          read_fields(folder / "memory.stat", {names.active_cache, names.inactive_cache});
      bytes = std::min(bytes, limit[0] - std::clamp<int64_t>(usage[0] - cache, 0, limit[0]));
    }
  }
  return bytes;
}

size_t resident_memory() { return read_fields("/proc/self/status", {"RssAnon:"}) * 1024; }

}  // namespace infer
