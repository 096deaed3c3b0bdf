#include "backends/registry.h"

#include "backends/cpu/cpu_device.h"
#include "core/machine.h"

namespace infer {

std::unique_ptr<Backend> open_device(std::string_view name, int threads) {
  if (threads < 0 || threads > limits::kThreads) {
    fail("the number of threads must be from 1 to ", limits::kThreads, ", or 0 for the default");
  }
  if (name != "cpu" && name != "auto") {
    unsupported("there is no device ", quote(name), " in this build; choose \"cpu\" or \"auto\"");
  }
  return cpu::make_device(threads > 0 ? threads : usable_cores());
}

}  // namespace infer
